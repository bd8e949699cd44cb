"""An approval as it is stored, and its table."""

from sqlalchemy import Column, Index, Text

from checkrein.messages import ApprovalWanted
from checkrein.resources import Approval, ApprovalStatus, Vote, moment
from checkrein.shell.state import RunState
from checkrein.shell.tables import Tables, fixed_column


class StoredApproval(RunState):
    request: ApprovalWanted
    digest: str
    status: ApprovalStatus
    votes: list[Vote]

    def stream(self, service: str) -> str:
        return self.id

    def due_at(self) -> float | None:
        return self.request.expires_at if self.status == "pending" else None

    def columns(self) -> tuple[str, ...]:
        return self.subject.tenant, self.subject.requester, self.subject.run_id, self.status

    def signals(self) -> tuple[str, ...]:
        return signal(self.subject.tenant, None), signal(self.subject.tenant, self.subject.run_id)

    def public(self) -> Approval:
        return Approval(
            id=self.id,
            tenant=self.subject.tenant,
            run_id=self.subject.run_id,
            trace_id=self.subject.trace_id,
            tool=self.request.tool,
            arguments=self.request.arguments,
            digest=self.digest,
            level=self.request.level,
            status=self.status,
            requester=self.subject.requester,
            reason=self.request.reason,
            quorum=1,
            votes=self.votes,
            expires_at=moment(self.request.expires_at),
        )


def signal(tenant: str, run_id: str | None) -> str:
    return f"approvals {tenant} {run_id}"


TABLES = Tables("approval")

APPROVALS = TABLES.states(
    StoredApproval,
    "requests",
    fixed_column("tenant"),
    fixed_column("requester"),
    fixed_column("run_id"),
    Column("status", Text, nullable=False),
    Index("approval_requests_by_tenant", "tenant", "id"),
    Index("approval_requests_by_status", "tenant", "status", "id"),
    Index("approval_requests_by_run", "tenant", "run_id", "status", "id"),
)
