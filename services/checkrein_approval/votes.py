"""Whose vote counts. One person is one voter, whichever channel they use, and nobody approves their own request."""

import unicodedata
from typing import Any

from checkrein.api.requests import Ballot
from checkrein.api.routes import Caller
from checkrein.config.tools.parameters import compile_schema, find_faults
from checkrein.errors import Refusal, not_found
from checkrein.messages import APPROVALS_TOPIC, Message
from checkrein.resources import Approval, Vote, moment
from checkrein.shell.step import Event
from checkrein.values import MAX_ARGUMENT_CHARACTERS, digest, to_json
from checkrein_approval.desk import Desk
from checkrein_approval.state import StoredApproval

MAX_SIGNED_DECISIONS = 1000


class Voted(Message):
    """`voter` has been authenticated: by a token, or by `system`, whose signed decision is `signed_id`."""

    approval_id: str
    voter: Caller
    ballot: Ballot
    system: str | None = None
    signed_id: str | None = None


def person(name: str) -> str:
    """Names that differ only in case, width or spacing are taken to be one person's."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def vote(desk: Desk, voted: Voted) -> Approval | Refusal:
    approval, ballot = desk.step.get(StoredApproval, voted.approval_id), voted.ballot
    is_seen = approval is not None and voted.voter.sees(approval.subject, "approver")
    if approval is None or approval.subject.tenant != voted.voter.tenant:
        return _refuse_unseen(desk, voted)
    if not (is_seen or voted.system):  # A stranger leaves no mark on the run's record.
        return _no_approver()
    _void_revoked_votes(desk, approval)
    desk.keep_time(approval)
    edit = (
        ballot.arguments
        if ballot.arguments is not None and digest(ballot.arguments) != digest(approval.request.arguments)
        else None
    )
    if is_seen and _is_repeat(approval, voted, edit):
        return approval.public()
    if voted.signed_id:
        if voted.signed_id in approval.heard or len(approval.heard) >= MAX_SIGNED_DECISIONS:
            return Refusal(409, "replayed", "This signed decision has been answered before. Sign a new one.")
        approval.heard.append(voted.signed_id)
    if refusal := _unentitled(approval, voted.voter) or _untimely(approval, ballot) or _unfit(approval, ballot, edit):
        desk.announce(approval, "decision_refused", **_why(voted, refusal))
        return refusal
    cast = Vote(voted.voter.name, ballot.decision, ballot.comment, voted.system, moment(desk.step.now))
    if not voted.voter.signed_in:
        approval.listed_voters.append(voted.voter.name)
    count(desk, approval, cast, sorted(voted.voter.roles), edit)
    return approval.public()


def count(
    desk: Desk, approval: StoredApproval, cast: Vote, roles: list[str], edit: dict[str, Any] | None = None
) -> None:
    """One rejection is enough. An edit voids the votes so far, and the executor asks anew for what it then needs."""
    approval.votes.append(cast)
    approval.voter_roles.append(roles)
    by = {"approver": cast.approver, "comment": cast.comment, "system": cast.system}
    if cast.decision == "reject":
        desk.settle(approval, "rejected", **by)
    elif edit is not None:
        approval.edit = edit
        desk.settle(approval, "superseded", **by, arguments=edit)
    elif approval.has_quorum():
        desk.settle(approval, "approved", **by)
    else:
        desk.announce(approval, "voted", **by)


def awaits(approval: StoredApproval, voter: Caller) -> bool:
    """Whether this person may decide on an open approval, and has not yet."""
    has_voted = any(person(cast.approver) == person(voter.name) for cast in approval.votes)
    return not has_voted and _unentitled(approval, voter) is None


def _void_revoked_votes(desk: Desk, approval: StoredApproval) -> None:
    """While an approval is open, a vote lasts only as long as its voter keeps the roles that it was cast with."""
    for index, cast in reversed(list(enumerate(approval.votes))) if approval.status == "pending" else ():
        principal = desk.config.principals.get(cast.approver)
        is_kept = principal and set(approval.voter_roles[index]) <= set(principal.roles)
        if cast.approver in approval.listed_voters and not is_kept:
            del approval.votes[index], approval.voter_roles[index]
            desk.step.record(approval, "approval.vote_voided", approval_id=approval.id, approver=cast.approver)


def _is_repeat(approval: StoredApproval, voted: Voted, edit: dict[str, Any] | None) -> bool:
    """Whether this person has said just this already, and it still stands."""
    voter, ballot = person(voted.voter.name), voted.ballot
    if ballot.digest != approval.digest or digest(edit) != digest(approval.edit):
        return False
    standing = {"pending": "approve", "approved": "approve", "superseded": "approve", "rejected": "reject"}
    votes = approval.votes[-1:] if approval.status == "superseded" else approval.votes
    said = any((person(vote.approver), vote.decision) == (voter, ballot.decision) for vote in votes)
    return said and standing.get(approval.status) == ballot.decision


def _unentitled(approval: StoredApproval, voter: Caller) -> Refusal | None:
    demand, requester = approval.request.demand, approval.subject.requester
    if demand.level == "confirm":
        is_requester = voter.name == requester and "requester" in voter.roles
        return None if is_requester else Refusal(403, "not_the_requester", "Only the run's requester can confirm this.")
    if "approver" not in voter.roles:
        return _no_approver()
    if person(voter.name) == person(requester):
        return Refusal(403, "own_request", "Nobody may decide on their own request. Ask another approver.")
    if not any(approval.counts(voter.roles, panel) for panel in demand.panels):
        roles = sorted({role for panel in demand.panels for role in panel.roles}.union(approval.stand_ins()))
        return Refusal(403, "forbidden", f"This needs an approver with the role {' or '.join(roles)}.")
    return None


def _untimely(approval: StoredApproval, ballot: Ballot) -> Refusal | None:
    if approval.status != "pending":
        return Refusal(409, "already_settled", f"The approval is already {approval.status}.")
    if ballot.digest != approval.digest:
        return Refusal(409, "stale_digest", "The digest is not this approval's. Read the approval again.")
    return None


def _unfit(approval: StoredApproval, ballot: Ballot, edit: dict[str, Any] | None) -> Refusal | None:
    """A slip in an edit is turned down here, where it costs nothing. The executor judges the edit again regardless."""
    if edit is None:
        return None
    editable, before = approval.request.editable, approval.request.arguments
    if editable is None or ballot.decision == "reject":
        return Refusal(422, "not_editable", "Arguments can be edited only in approving a review. Leave them out.")
    if changed := [name for name in editable.bound if digest(edit.get(name)) != digest(before.get(name))]:
        faults: str | None = f"{changed[0]} is set by the platform, and must stay as it is"
    elif len(to_json(edit)) > MAX_ARGUMENT_CHARACTERS:
        faults = f"it is over {MAX_ARGUMENT_CHARACTERS:,} characters long"
    else:
        faults = find_faults(compile_schema(editable.parameters), edit)
    return Refusal(422, "invalid_arguments", f"The edit was refused: {faults}.") if faults else None


def _refuse_unseen(desk: Desk, voted: Voted) -> Refusal:
    refusal = not_found("approval")
    if voted.system:  # On Kafka it gets no other answer.
        data, url = {"id": voted.approval_id, "refusal": _why(voted, refusal)}, f"/v1/approvals/{voted.approval_id}"
        event_id = f"{voted.approval_id}.{voted.signed_id}"
        desk.step.publish(Event(APPROVALS_TOPIC, "checkrein.approval.decision_refused", event_id, url, data))
        about = {"approval_id": voted.approval_id, "system": voted.system, **_why(voted, refusal)}
        desk.step.note(voted.voter.tenant, voted.voter.name, "approval.decision_refused", **about)
    return refusal


def _why(voted: Voted, refusal: Refusal) -> dict[str, str]:
    return {"approver": voted.voter.name, "code": refusal.code, "detail": refusal.detail}


def _no_approver() -> Refusal:
    return Refusal(403, "forbidden", "Deciding needs a principal with the role approver.")
