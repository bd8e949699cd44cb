"""What a run may spend: its own limits, and the budgets that it shares with others.

Its limits are the stricter of its agent's, then and now, unless an operator has granted others. What a
sub-agent spends counts against each run above it too.
"""

from collections.abc import Iterator
from decimal import Decimal

from checkrein.config.brakes import Budget
from checkrein.config.schema import Agent, Config
from checkrein.resources import Reason, Usage
from checkrein.shell.meters import Meter
from checkrein.shell.step import Step
from checkrein.values import digest
from checkrein_planner.state import Standing, StoredRun, agent_of, lineage, topmost

_REASONS: dict[str, Reason] = {
    "rounds": "round_limit",
    "tokens": "token_limit",
    "time": "time_limit",
    "cost": "cost_limit",
    "calls": "call_limit",
    "repeats": "repeating",
    "failures": "tool_failing",
}
_LOOPS = {
    "repeats": "The model has made the same call, with the same result, {limit} times.",
    "failures": "One tool has failed or been refused in {limit} turns running.",
}


def _limit(run: StoredRun, agent: Agent, name: str) -> float:
    if granted := run.granted.get(name):
        return granted
    then, now = run.limits[name], getattr(agent.limits, name)
    return then if then < now else float(now)


def obstacle(config: Config, step: Step, run: StoredRun) -> Standing | None:
    """What forbids the next move, which is to propose the unsent calls or else to ask the model."""
    for member, agent in _answerable(config, step, run):
        for name in _exhausted(run, member, agent):
            whose = "The run" if member is run else f"The run above it, {member.id},"
            cause = _LOOPS.get(name, "{whose} has reached its limit on {name} ({limit}).")
            cause = cause.format(whose=whose, name=name, limit=f"{_limit(member, agent, name):.10g}")
            return Standing("needs_attention", _REASONS[name], f"{cause} Resume the run, or cancel it.")
    for budget, name, meter in (
        () if not config.budgets or topmost(step, run).over_budget else _meters(config, step, run)
    ):
        if _forbids(run, name, float(meter.tally.total(step.now)), budget.limits()[name]):
            allowance = f"{budget.limits()[name]:.10g} in {budget.window:.10g} s"
            cause = f"The {budget.per}'s budget for {name} ({allowance}) is used up."
            return Standing("needs_attention", "budget", f"{cause} Resuming lets this run go beyond it.")
    return None


def seconds_left(config: Config, step: Step, run: StoredRun) -> float:
    return min(_limit(each, agent, "time") - each.spent().seconds for each, agent in _answerable(config, step, run))


def count_round(step: Step, run: StoredRun) -> None:
    for usage in _accounts(step, run):
        usage.rounds += 1


def spend(config: Config, step: Step, run: StoredRun, spent: Usage) -> None:
    for usage in _accounts(step, run):
        usage.calls += spent.calls
        usage.tokens += spent.tokens
        usage.seconds += spent.seconds
        usage.cost = round(usage.cost + spent.cost, 9)
    # A round is a reply to the run, but counts against a budget from the asking, so that racing runs cannot overshoot.
    if config.budgets:
        amounts = _by_name(spent)
        for budget, name, meter in {
            meter.id: (budget, name, meter) for budget, name, meter in _meters(config, step, run)
        }.values():
            if amounts[name]:
                meter.tally.add(Decimal(str(amounts[name])), at=step.now, window=budget.window)


def renew(config: Config, step: Step, run: StoredRun, given: dict[str, float]) -> None:
    """Where a limit has run out, grant those `given`, or without any, the agent's allowance once more."""
    for member, agent in _answerable(config, step, run):
        if exhausted := _exhausted(run, member, agent):
            spent = _by_name(member.spent())
            again = {name: spent[name] + getattr(agent.limits, name) for name in exhausted if name in spent}
            member.granted |= given or again


def _answerable(config: Config, step: Step, run: StoredRun) -> list[tuple[StoredRun, Agent]]:
    """The runs whose limits bind this one."""
    return [(member, agent) for member in lineage(step, run) if (agent := agent_of(config, member))]


def _accounts(step: Step, run: StoredRun) -> Iterator[Usage]:
    yield run.usage
    for ancestor in lineage(step, run)[1:]:
        ancestor.delegated = ancestor.delegated or Usage()
        yield ancestor.delegated


def _exhausted(run: StoredRun, member: StoredRun, agent: Agent) -> list[str]:
    """Those of a member's limits that forbid the run's next move."""
    spent = _by_name(member.spent())
    if member is run:
        spent["repeats"] = max(run.repeats.values(), default=0)
        spent["failures"] = max(run.tool_failures.values(), default=0)
    return [name for name, amount in spent.items() if _forbids(run, name, amount, _limit(member, agent, name))]


def _forbids(run: StoredRun, name: str, spent: float, allowed: float) -> bool:
    if run.mandate.direct and name == "time":
        return spent >= allowed
    if run.unsent:
        return name == "calls" and spent + len(run.unsent) > allowed
    return name != "calls" and spent >= allowed


def _by_name(usage: Usage) -> dict[str, float]:
    return {
        "rounds": usage.rounds,
        "tokens": usage.tokens,
        "time": usage.seconds,
        "cost": usage.cost,
        "calls": usage.calls,
    }


def _meters(config: Config, step: Step, run: StoredRun) -> Iterator[tuple[Budget, str, Meter]]:
    subject = run.subject
    agents = run.mandate.agents(subject)
    for budget in config.budgets:
        for owner in {"tenant": [subject.tenant], "agent": agents, "principal": [subject.requester]}[budget.per]:
            for name in budget.limits() if budget.name in (None, owner) else ():
                id = digest(subject.tenant, budget.per, owner, budget.window, name)
                yield budget, name, step.get(Meter, id) or step.add(Meter(id))
