"""What the executor tells of itself: verdicts and outcomes, a span for each call, and one for each attempt under it."""

from collections.abc import Container
from typing import Any

from sqlalchemy import func, select

from checkrein.messages import Subject
from checkrein.shell.step import Step
from checkrein.telemetry.census import Rows
from checkrein.telemetry.metrics import RECORDS, WORK_SECONDS, Counter, Gauge, Histogram
from checkrein.telemetry.spans import Attributes, Span, Trace
from checkrein.traces import span_id
from checkrein_executor.messages import Attempted
from checkrein_executor.tables import LEDGERS

VERDICTS = Counter(
    "checkrein_verdicts_total", "Calls that the gate allowed, held or refused.", "tool", "verdict", "code"
)
CALLS = Counter("checkrein_calls_total", "Calls that were made, by how they turned out.", "tool", "outcome")
ATTEMPTS = Histogram("checkrein_tool_duration_seconds", "How long an attempt took.", "tool", bounds=WORK_SECONDS)
UNKNOWN = Gauge("checkrein_unknown_outcomes", "Calls that may or may not have taken effect, over all replicas.")
METRICS = (VERDICTS, CALLS, ATTEMPTS, UNKNOWN)

INVENTED = "(unknown)"

_OUTCOME_OF_RECORD = {"call.succeeded": "succeeded", "call.failed": "failed", "call.unknown": "unknown"}
_ENDINGS = ("call.succeeded", "call.failed", "call.refused")
_COUNT_UNKNOWN = select(func.count()).where(LEDGERS.c.unknown_in.is_not(None))


def observe(tools: Container[str], message: object, step: Step, trace: Trace | None) -> None:
    """A name that is not among `tools` is the model's own text, and so becomes neither a label nor a span's name."""
    if isinstance(message, Attempted) and not message.outcome.still_running:
        _attempted(message, step.now, trace)
    for ledger, type, data in step.records:
        tool = data["tool"] if data.get("tool") in tools else INVENTED
        if type == "call.started" and data["attempt"] == 1 and data["purpose"] not in ("fact", "probe"):
            VERDICTS.add(tool, "allowed", "")
        elif type == "call.held":
            VERDICTS.add(tool, "held", "")
        elif type == "call.refused":
            VERDICTS.add(tool, "refused", data["code"])
        elif outcome := _OUTCOME_OF_RECORD.get(type):
            CALLS.add(tool, outcome)
        if trace and type in _ENDINGS:
            trace(_call_span(ledger.subject, tool, type, data, step.now))


async def measure(rows: Rows) -> None:
    RECORDS.add("executor", "permit.refused", amount=0)  # An alert sees no increase in a series that begins at 1.
    [(count,)] = await rows(_COUNT_UNKNOWN)
    UNKNOWN.set(to=count)


def _attempted(attempted: Attempted, now: float, trace: Trace | None) -> None:
    attempt, kind = attempted.attempt, attempted.outcome.kind
    ATTEMPTS.add(attempt.tool, seconds=now - attempt.started_at)
    if trace:
        attributes: Attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": attempt.tool,
            "gen_ai.tool.call.id": attempt.call_id,
            "checkrein.attempt": attempt.number,
            "checkrein.purpose": attempt.purpose,
        }
        name, ids = f"execute_tool {attempt.tool}", (span_id(*attempt.span()), span_id(attempt.call_id))
        trace(Span(name, attempt.subject, *ids, attempt.started_at, now, attributes, None if kind == "done" else kind))


def _call_span(subject: Subject, tool: str, type: str, data: dict[str, Any], now: float) -> Span:
    """The code of a refusal is the gate's. That of a failure may be the tool's own text."""
    outcome = type.removeprefix("call.")
    error = data["code"] if outcome == "refused" else None if outcome == "succeeded" else outcome
    attributes = {"gen_ai.tool.name": tool, "gen_ai.tool.call.id": data["call_id"], "checkrein.call.outcome": outcome}
    ids = span_id(data["call_id"]), span_id(subject.run_id)
    return Span(f"call {tool}", subject, *ids, now - data["seconds"], now, attributes, error)
