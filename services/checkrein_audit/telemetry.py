"""What the audit service tells of itself: a span for storing the end of a run, and the dead letters that wait."""

from checkrein.resources import FINAL_STATUSES
from checkrein.shell.step import Gathered, Step
from checkrein.telemetry.census import Rows, by_status
from checkrein.telemetry.metrics import Gauge
from checkrein.telemetry.spans import Span, Trace
from checkrein.traces import span_id
from checkrein_audit.tables import DEAD_LETTERS

DEAD = Gauge("checkrein_dead_letters", "Kafka records that were refused and not redriven, over all replicas.")
METRICS = (DEAD,)

_ENDINGS = {f"run.{status}" for status in FINAL_STATUSES}


def observe(message: object, step: Step, trace: Trace | None) -> None:
    """The span lasts from the making of the record to its storing, so it shows how far the timeline lags."""
    if trace and isinstance(message, Gathered):
        for ending in (recorded for recorded in message.messages if recorded.type in _ENDINGS):
            subject = ending.subject
            ids = span_id(subject.run_id, "record", ending.number), span_id(subject.run_id)
            trace(Span(f"record {ending.type}", subject, *ids, ending.time, step.now, {}))


async def measure(rows: Rows) -> None:
    DEAD.set(to=sum(count for _, count, _ in await rows(by_status(DEAD_LETTERS, ("dead",)))))
