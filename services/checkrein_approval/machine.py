"""An approval is settled once: by a vote, by its deadline or by its withdrawal, whichever comes first."""

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.api.requests import Ballot
from checkrein.api.routes import Caller
from checkrein.errors import Refusal, not_found
from checkrein.messages import APPROVALS_TOPIC, ApprovalSettled, ApprovalWanted, Message, Permit
from checkrein.permits import PERMIT_SECONDS, call_digest, sign_permit
from checkrein.resources import Approval, ApprovalStatus, Vote, moment
from checkrein.shell.step import Due, Event, Step
from checkrein_approval.state import StoredApproval


class Voted(Message):
    """`voter` has been authenticated, by a token or by the signature of the approval system named."""

    approval_id: str
    voter: Caller
    ballot: Ballot
    system: str | None = None


Incoming = ApprovalWanted | Voted | Due


def decide(key: Ed25519PrivateKey, step: Step, message: Incoming) -> Approval | Refusal | None:
    match message:
        case ApprovalWanted():
            approval = step.get(StoredApproval, message.approval_id) or _open(step, message)
            if message.withdrawn and approval.status == "pending":
                _settle(step, approval, "withdrawn")
        case Due():
            if due := step.get(StoredApproval, message.id):
                _expire_if_late(step, due)
        case Voted():
            return _vote(key, step, message)
    return None


def _open(step: Step, request: ApprovalWanted) -> StoredApproval:
    # Computed here from what approvers are shown, so that no sender can pair one call's face with another's digest.
    digest = call_digest(request.subject, request.call_id, request.tool, request.version, request.arguments)
    approval = step.add(StoredApproval(request.approval_id, request.subject, 0, request, digest, "pending", []))
    shown = {"arguments": request.arguments, "level": request.level, "expires_at": moment(request.expires_at)}
    _announce(step, approval, "requested", approval.public(), **shown)
    return approval


def _vote(key: Ed25519PrivateKey, step: Step, voted: Voted) -> Approval | Refusal:
    approval, voter, ballot = step.get(StoredApproval, voted.approval_id), voted.voter, voted.ballot
    if approval is None or approval.subject.tenant != voter.tenant:
        return _refuse(step, None, voted, not_found("approval"))
    _expire_if_late(step, approval)
    is_repeat = any((vote.approver, vote.decision) == (voter.name, ballot.decision) for vote in approval.votes)
    if is_repeat and ballot.digest == approval.digest:
        return approval.public()
    if refusal := _objection(approval, voter, ballot):
        return _refuse(step, approval, voted, refusal)
    approval.votes.append(Vote(voter.name, ballot.decision, ballot.comment, voted.system, moment(step.now)))
    by = {"approver": voter.name, "comment": ballot.comment, "system": voted.system}
    if ballot.decision == "approve":
        permit = sign_permit(Permit(approval.digest, approval.request.level, step.now + PERMIT_SECONDS), key)
        _settle(step, approval, "approved", permit, **by)
    else:
        _settle(step, approval, "rejected", **by)
    return approval.public()


def _objection(approval: StoredApproval, voter: Caller, ballot: Ballot) -> Refusal | None:
    if "approver" not in voter.roles:
        return Refusal(403, "forbidden", "Deciding needs a principal with the role approver.")
    if voter.name == approval.subject.requester:
        return Refusal(403, "own_request", "Nobody may decide on their own request. Ask another approver.")
    if approval.status != "pending":
        return Refusal(409, "already_settled", f"The approval is already {approval.status}.")
    if ballot.digest != approval.digest:
        return Refusal(409, "stale_digest", "The digest is not this approval's. Read the approval again.")
    return None


def _refuse(step: Step, approval: StoredApproval | None, voted: Voted, refusal: Refusal) -> Refusal:
    why = {"approver": voted.voter.name, "code": refusal.code, "detail": refusal.detail}
    if approval:
        _announce(
            step, approval, "decision_refused", {**msgspec.structs.asdict(approval.public()), "refusal": why}, **why
        )
    elif voted.system:  # It gets no other answer.
        data, url = {"id": voted.approval_id, "refusal": why}, f"/v1/approvals/{voted.approval_id}"
        step.publish(Event(APPROVALS_TOPIC, "checkrein.approval.decision_refused", step.new_id("refusal"), url, data))
    return refusal


def _expire_if_late(step: Step, approval: StoredApproval) -> None:
    if approval.status == "pending" and approval.request.expires_at <= step.now:
        _settle(step, approval, "expired")


def _settle(
    step: Step, approval: StoredApproval, status: ApprovalStatus, permit: Permit | None = None, /, **details: object
) -> None:
    approval.status = status
    _announce(step, approval, status, approval.public(), **details)
    if status != "withdrawn":
        comment = approval.votes[-1].comment if approval.votes else None
        settled = ApprovalSettled(approval.subject, approval.id, approval.request.call_id, status, comment, permit)
        step.send("executor", settled)


def _announce(step: Step, approval: StoredApproval, what: str, data: object, /, **details: object) -> None:
    request = approval.request
    step.record(
        approval, f"approval.{what}", approval_id=approval.id, call_id=request.call_id, tool=request.tool, **details
    )
    event_id, url = f"{approval.id}.{approval.records}", f"/v1/approvals/{approval.id}"
    step.publish(Event(APPROVALS_TOPIC, f"checkrein.approval.{what}", event_id, url, data, approval.subject))
