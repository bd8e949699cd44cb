"""How a change to an approval is made known: to the record, the topic, subscribers and the executor, in one step."""

from dataclasses import dataclass
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import asdict

from checkrein.config.schema import Config
from checkrein.messages import APPROVALS_TOPIC, ApprovalSettled, Permit
from checkrein.resources import ApprovalStatus
from checkrein.shell.step import Event, Step
from checkrein.trust.permits import PERMIT_SECONDS, sign_permit
from checkrein_approval.notifying import deliveries
from checkrein_approval.state import StoredApproval


@dataclass(slots=True)
class Desk:
    step: Step
    config: Config
    key: Ed25519PrivateKey

    def announce(self, approval: StoredApproval, what: str, /, **details: Any) -> None:
        request = approval.request
        about = {"approval_id": approval.id, "call_id": request.call_id, "tool": request.tool}
        self.step.record(approval, f"approval.{what}", **about, **details)
        data = {**asdict(approval.public()), "refusal": details} if what == "decision_refused" else approval.public()
        event_id, url = f"{approval.id}.{approval.records}", f"/v1/approvals/{approval.id}"
        event = Event(APPROVALS_TOPIC, f"checkrein.approval.{what}", event_id, url, data, approval.subject)
        self.step.publish(event)
        deliveries.post(self.step, self.config, approval, what, event)

    def settle(self, approval: StoredApproval, status: ApprovalStatus, /, **details: Any) -> None:
        approval.status = status
        self.announce(approval, status, **details)
        if status == "withdrawn":
            return
        settled = ApprovalSettled(approval.subject, approval.id, approval.request.call_id, status, edit=approval.edit)
        if status == "approved":
            permit = Permit(approval.digest, approval.request.demand, self.step.now + PERMIT_SECONDS)
            settled.permit = sign_permit(permit, self.key)
        elif status == "rejected":
            settled.comment = approval.votes[-1].comment
        self.step.send("executor", settled)

    def keep_time(self, approval: StoredApproval) -> None:
        """Do what has fallen due. After downtime that is the expiry alone, or one reminder for all that were missed."""
        request, now = approval.request, self.step.now
        if approval.status != "pending":
            return
        if request.expires_at <= now:
            self.settle(approval, "expired")
            return
        if not approval.escalated and request.escalate_at is not None and request.escalate_at <= now:
            approval.escalated = True
            self.announce(approval, "escalated", to=request.demand.stand_ins)
            if approval.has_quorum():  # Someone who has voted may now count in a further panel.
                self.settle(approval, "approved")
                return
        if request.remind_seconds and approval.remind_at is not None and approval.remind_at <= now:
            approval.remind_at = now + request.remind_seconds
            self.announce(approval, "reminded")
