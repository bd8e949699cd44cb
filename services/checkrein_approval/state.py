"""Approvals and deliveries as they are stored."""

from collections.abc import Collection
from typing import Any, Literal

from msgspec import Raw, field

from checkrein.messages import ApprovalWanted
from checkrein.resources import Approval, ApprovalStatus, Panel, Vote, moment
from checkrein.shell.state import RunState, State
from checkrein.trust.demands import sits_on


class StoredApproval(RunState):
    request: ApprovalWanted
    digest: str
    status: ApprovalStatus
    revision: int
    remind_at: float | None
    opened_at: float = 0
    votes: list[Vote] = field(default_factory=list)
    voter_roles: list[list[str]] = field(default_factory=list)
    """The roles that each vote was cast with."""
    listed_voters: list[str] = field(default_factory=list)
    """The voters whose roles came from the config, which may take them back."""
    escalated: bool = False
    edit: dict[str, Any] | None = None
    """The arguments that superseded it. The approval for them may take over the editor's vote, once."""
    vote_carried: bool = False
    heard: list[str] = field(default_factory=list)
    """The signed decisions that it has answered, so that none counts on a later day."""

    def stream(self, service: str) -> str:
        return self.id

    def due_at(self) -> float | None:
        times = self.request.expires_at, self.remind_at, None if self.escalated else self.request.escalate_at
        return min(time for time in times if time is not None) if self.status == "pending" else None

    def columns(self) -> tuple[object, ...]:
        open_until = self.request.expires_at if self.status == "pending" else None
        is_decided = self.status in ("approved", "rejected", "superseded") and self.votes
        waited = self.votes[-1].time.timestamp() - self.opened_at if is_decided else 0
        # An editor's vote is older than the approval that takes it over, and nobody waited for that one.
        times = open_until, waited if waited > 0 else None
        return self.subject.tenant, self.subject.requester, self.subject.run_id, self.status, *times

    def signals(self) -> tuple[str, ...]:
        return signal(self.subject.tenant, None), signal(self.subject.tenant, self.subject.run_id)

    def stand_ins(self) -> tuple[str, ...]:
        return self.request.demand.stand_ins if self.escalated else ()

    def counts(self, roles: Collection[str], panel: Panel) -> bool:
        return sits_on(panel, roles) or any(role in roles for role in self.stand_ins())

    def has_quorum(self) -> bool:
        panels = self.request.demand.panels
        return all(sum(self.counts(roles, panel) for roles in self.voter_roles) >= panel.quorum for panel in panels)

    def public(self) -> Approval:
        request, briefing = self.request, self.request.briefing
        return Approval(
            id=self.id,
            tenant=self.subject.tenant,
            run_id=self.subject.run_id,
            trace_id=self.subject.trace_id,
            tool=request.tool,
            arguments=request.arguments,
            digest=self.digest,
            level=request.demand.level,
            status=self.status,
            requester=self.subject.requester,
            reason=briefing.reason,
            quorum=max((panel.quorum for panel in request.demand.panels), default=1),
            votes=list(self.votes),
            expires_at=moment(request.expires_at),
            approvers=[] if request.demand.level == "confirm" else list(request.demand.panels),
            escalated_to=list(self.stand_ins()),
            rules=briefing.rules,
            facts=briefing.facts,
            task=briefing.task,
            context=briefing.context,
            model_says=briefing.model_says,
            untrusted=briefing.untrusted,
            parameters=request.editable.parameters if request.editable else None,
            revision=self.revision,
            replaces=request.replaces,
            summary=briefing.summary,
            bound=request.editable.bound if request.editable else [],
        )


class Delivery(State):
    """One event on its way to one destination. That is known here by its name alone, since its address is a secret."""

    approval_id: str
    event: str
    section: Literal["approval_systems", "notifications"]
    name: str
    created_at: float
    give_up_at: float
    next_at: float
    recipient: str | None = None
    """Each recipient of an email has a delivery of their own, since a server may take one and refuse another."""
    cloud_event: Raw = Raw(b"null")
    """What an approval system is sent. A notification is written anew for each attempt."""
    worker: str | None = None
    failures: int = 0
    error: str | None = None
    tenant: str = ""
    run_id: str = ""

    def owner(self) -> str | None:
        return self.worker

    def due_at(self) -> float | None:
        return None if self.worker else self.next_at

    def columns(self) -> tuple[str, str]:
        return self.tenant, self.run_id

    @property
    def destination(self) -> str:
        return f"{self.section}.{self.name}"


class Tombstone(State):
    """A run whose approvals have been purged."""


def signal(tenant: str, run_id: str | None) -> str:
    return f"approvals {tenant} {run_id}"
