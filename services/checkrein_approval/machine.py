"""An approval is settled once: by its votes, an edit, its deadline or its withdrawal, whichever comes first."""

from checkrein.errors import Refusal
from checkrein.messages import ApprovalWanted, Purge
from checkrein.resources import Approval, moment
from checkrein.shell.step import Due, Orphaned
from checkrein.trust.permits import call_digest
from checkrein.values import digest
from checkrein_approval import retention, votes
from checkrein_approval.desk import Desk
from checkrein_approval.notifying import deliveries
from checkrein_approval.state import Delivery, StoredApproval

Incoming = ApprovalWanted | Purge | votes.Voted | deliveries.Attempted | Due | Orphaned


def decide(desk: Desk, message: Incoming) -> Approval | Refusal | None:
    match message:
        case Purge():
            retention.purge(desk.step, message)
        case ApprovalWanted(subject=subject) if not retention.is_purged(desk.step, subject.run_id):
            approval = desk.step.get(StoredApproval, message.approval_id) or _open(desk, message)
            if message.withdrawn and approval.status == "pending":
                desk.settle(approval, "withdrawn")
        case Due(kind) if kind is Delivery:
            deliveries.attempt(desk.step, message.id)
        case Due():
            if due := desk.step.get(StoredApproval, message.id):
                desk.keep_time(due)
        case votes.Voted():
            return votes.vote(desk, message)
        case deliveries.Attempted():
            deliveries.conclude(desk.step, message)
        case Orphaned(_, delivery_id, worker):
            deliveries.conclude(desk.step, deliveries.Attempted(delivery_id, worker, "the attempt was interrupted"))
    return None


def _open(desk: Desk, request: ApprovalWanted) -> StoredApproval:
    step = desk.step
    earlier = step.get(StoredApproval, request.replaces) if request.replaces else None
    approval = StoredApproval(
        id=request.approval_id,
        subject=request.subject,
        records=0,
        sensitive=list(request.sensitive),
        request=request,
        # Computed here from what approvers are shown, so that no sender can pair one call's face with another's digest.
        digest=call_digest(request.subject, request.call_id, request.tool, request.version, request.arguments),
        status="pending",
        opened_at=step.now,
        revision=earlier.revision + 1 if earlier else 1,
        remind_at=step.now + request.remind_seconds if request.remind_seconds else None,
    )
    step.add(approval)
    shown = {"arguments": request.arguments, "level": request.demand.level, "rules": request.briefing.rules}
    desk.announce(approval, "requested", **shown, expires_at=moment(request.expires_at))
    if earlier and _editor_has_approved(earlier, approval):
        earlier.vote_carried, approval.escalated = True, earlier.escalated
        approval.listed_voters = earlier.listed_voters
        if any(approval.counts(earlier.voter_roles[-1], panel) for panel in request.demand.panels):
            votes.count(desk, approval, earlier.votes[-1], earlier.voter_roles[-1])
    return approval


def _editor_has_approved(earlier: StoredApproval, approval: StoredApproval) -> bool:
    """An edit is a vote for its own arguments, unless they call for more than the editor knew of."""
    before, now = earlier.request, approval.request
    return (
        earlier.status == "superseded"
        and not earlier.vote_carried
        and (before.subject, before.call_id, before.tool, before.version)
        == (now.subject, now.call_id, now.tool, now.version)
        and digest(earlier.edit) == digest(now.arguments)
        and before.demand.covers(now.demand)
    )
