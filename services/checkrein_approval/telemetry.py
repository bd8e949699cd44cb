"""What the approval service tells of itself: a span for each approval, and how long people take."""

from checkrein.shell.step import Step, time_of
from checkrein.telemetry.census import Rows, age_seconds, by_status
from checkrein.telemetry.metrics import WAIT_SECONDS, Counter, Gauge, Histogram
from checkrein.telemetry.spans import Attributes, Span, Trace
from checkrein.traces import span_id
from checkrein_approval.state import StoredApproval
from checkrein_approval.tables import APPROVALS

SETTLED = Counter("checkrein_approvals_total", "Approvals that were settled.", "tool", "level", "status")
WAITS = Histogram("checkrein_approval_wait_seconds", "How long they had waited.", "level", bounds=WAIT_SECONDS)
PENDING = Gauge("checkrein_approvals_pending", "Approvals that wait for people, over all replicas.")
AGE = Gauge("checkrein_approval_oldest_age_seconds", "How long the oldest of them has waited.")
METRICS = (SETTLED, WAITS, PENDING, AGE)


def observe(step: Step, trace: Trace | None) -> None:
    for approval, type, _ in step.records:
        if isinstance(approval, StoredApproval) and type == f"approval.{approval.status}":
            _settled(approval, step.now, trace)


async def measure(rows: Rows, now: float) -> None:
    [(_, count, oldest)] = await rows(by_status(APPROVALS, ("pending",))) or [("pending", 0, None)]
    PENDING.set(to=count)
    AGE.set(to=age_seconds(oldest, now))


def _settled(approval: StoredApproval, now: float, trace: Trace | None) -> None:
    request, level, asked_at = approval.request, approval.request.demand.level, time_of(approval.id)
    SETTLED.add(request.tool, level, approval.status)
    WAITS.add(level, seconds=now - asked_at)
    if trace:
        attributes: Attributes = {
            "gen_ai.tool.name": request.tool,
            "checkrein.approval.id": approval.id,
            "checkrein.approval.level": level,
            "checkrein.approval.status": approval.status,
            "checkrein.approval.votes": len(approval.votes),
        }
        ids = span_id(approval.id), span_id(request.call_id)
        trace(Span(f"approval {request.tool}", approval.subject, *ids, asked_at, now, attributes))
