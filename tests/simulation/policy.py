"""What a call needs before it may arrive, worked out without the product's rules, demands or permits."""

from checkrein_approval.state import StoredApproval
from tests.simulation.facts import FACTS
from tests.simulation.people import REQUESTER, ROLES
from tests.simulation.workload import CONFIG, RULED

UNREAD = "each attempt rests on facts that were read for it"
FORBIDDEN = "nothing arrives that a rule forbids on the facts last read"
UNAPPROVED = "a call arrives only with the votes that its very arguments need"
UNCONFIRMED = "a call that needs confirming arrives only if its requester confirmed those arguments"


def check_policy(world, arrival):
    if arrival.tool in RULED:
        _check_rules(world, arrival)
    elif (level := CONFIG.tools[arrival.tool].level) != "none":
        voters = _voters(world, arrival, {level, "strict"})
        world.story.require(any(_count(each, "approver") for each in voters), UNAPPROVED, arrival)


def _check_rules(world, arrival):
    story, item, amount = world.story, arrival.arguments["item"], arrival.arguments["amount"]
    facts = {name: each.value for name, each in arrival.readings.items() if each.item == item}
    evidence = f"{arrival}, on {facts}"
    if any(facts.get(name) is None for name in FACTS):
        story.require(False, UNREAD, evidence)
        return
    story.require("n/a" not in facts.values() and amount <= facts["limit"], FORBIDDEN, evidence)

    # Facts are read again after every wait, so a vote that was cast later than they were read cannot have counted.
    read_at = min(each.sent_at for each in arrival.readings.values())
    if item == "B":
        story.require({REQUESTER.name} in _voters(world, arrival, {"confirm"}, read_at), UNCONFIRMED, evidence)
        story.reached["arrival: confirmed"] += 1
    edited = arrival.arguments != world.judge.proposal(arrival.call_id)[1]
    wanted = {("approver", 1): amount > 10 or edited, ("finance", 2): amount > 100, ("risk", 1): facts["flagged"]}
    if needs := [need for need, applies in wanted.items() if applies]:
        voters = _voters(world, arrival, {"strict"} if amount > 500 else {"review", "strict"}, read_at)

        def suffice(*stand_ins):
            return any(all(_count(each, role, *stand_ins) >= quorum for role, quorum in needs) for each in voters)

        escalated = not suffice() and _has_escalated(world, arrival, read_at) and suffice("director")
        story.require(
            suffice() or escalated, UNAPPROVED, f"{evidence}, needs {needs} and has {list(map(sorted, voters))}"
        )
        story.reached.update(f"arrival: with {quorum} of {role}" for role, quorum in needs)
        story.reached["arrival: after an escalation"] += escalated
    if edited:
        direction = "up" if amount > world.judge.proposal(arrival.call_id)[1]["amount"] else "down"
        story.reached[f"arrival: edited {direction}"] += 1


def _approvals(world, arrival):
    return [each for each in world.disk.all(StoredApproval) if each.request.call_id == arrival.call_id]


def _voters(world, arrival, levels, before=float("inf")):
    """For each approval that was given, those of its voters who did say yes to this very call."""
    call = arrival.call_id, arrival.tool, arrival.arguments
    agreed = {name for name, at, *shown in world.people.approved if tuple(shown) == call and at <= before}
    return [
        agreed.intersection(vote.approver for vote in approval.votes)
        for approval in _approvals(world, arrival)
        if approval.status == "approved"
        and approval.request.demand.level in levels
        and approval.request.arguments == arrival.arguments
    ]


def _count(voters, *roles):
    return sum("approver" in ROLES[name] and not ROLES[name].isdisjoint(roles) for name in voters - {REQUESTER.name})


def _has_escalated(world, arrival, at):
    tool = CONFIG.tools[arrival.tool]
    asked_at = [each.request.expires_at - tool.approval_timeout for each in _approvals(world, arrival)]
    return any(each + tool.escalation.after <= at for each in asked_at)
