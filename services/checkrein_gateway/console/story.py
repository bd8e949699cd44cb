"""A run's records, arranged as they happened: rounds, their calls, and what became of each call."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from checkrein.resources import AuditRecord
from checkrein.values import to_json

# Where a call stands after a record of each type. The others leave it as it was.
_VERDICTS = {
    "call.held": "pending",
    "call.stopped": "held",
    "call.started": "running",
    "call.succeeded": "done",
    "call.failed": "failed",
    "call.refused": "refused",
    "call.unknown": "unknown",
}
_WAITS = ("pending", "held", "asking", "unknown")
_TROUBLE = ("failed", "refused", "unknown")
_UNTOLD = (
    "run.started",
    "call.told",
    "run.waiting",
    "prompt.extended",
    "prompt.tools_changed",
    "approval.requested",
    "approval.reminded",
)
_TEXTS = ("name", "target", "to", "text", "summary", "comment", "message", "error", "detail", "cause", "rule")
_TONES = {
    "good": "call.succeeded approval.approved approval.voted run.completed",
    "warn": "call.held call.stopped call.retrying call.edited approval.superseded approval.escalated",
    "bad": "call.failed call.refused call.unknown approval.rejected approval.expired approval.decision_refused "
    "permit.refused fact.failed probe.failed model.failed "
    "run.failed run.needs_attention plan.step_failed output.refused",
}
_TONE_OF = {type: tone for tone, types in _TONES.items() for type in types.split()}


@dataclass(slots=True)
class Event:
    """`value` is JSON."""

    type: str
    time: datetime
    tone: str
    who: str | None
    text: str
    value: str | None
    approval_id: str | None


@dataclass(slots=True)
class Call:
    id: str | None
    tool: str
    arguments: str
    verdict: str = "proposed"
    events: list[Event] = field(default_factory=list)
    waiting_since: datetime | None = None


@dataclass(slots=True)
class Round:
    """A reply of the model and its calls. Calls that no model proposed, such as undos, have rounds with no `number`.

    `afterwards` is what happened to the run as a whole before the next round.
    """

    number: int | None
    time: datetime
    said: str | None = None
    tokens: int = 0
    cost: float = 0
    model_seconds: float = 0
    wait_seconds: float = 0
    call_seconds: float = 0
    """From the reply to the end of its calls, waits included."""
    reply_id: str | None = None
    calls: list[Call] = field(default_factory=list)
    afterwards: list[Event] = field(default_factory=list)

    @property
    def trouble(self) -> Call | None:
        return next((call for call in self.calls if call.verdict in _TROUBLE), None)


@dataclass(slots=True)
class Story:
    opening: list[Event] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)


def tell(records: list[AuditRecord], undone: Iterable[str], now: datetime) -> Story:
    """Each service has its own clock, so a call's records may come before the reply that proposed it."""
    story = Story()
    replies = {record.id: _round(record) for record in records if record.type == "model.replied" and record.data}
    homes = {call.id: (round, call) for round in replies.values() for call in round.calls}
    for record in records:
        if record.id in replies:
            story.rounds.append(replies[record.id])
        elif record.type in _UNTOLD:
            continue
        elif call_id := record.data.get("call_id"):
            if call_id not in homes:
                call = Call(call_id, record.data.get("tool", ""), _json(record.data.get("arguments", {})))
                story.rounds.append(Round(None, record.time, calls=[call]))
                homes[call_id] = story.rounds[-1], call
            _note(*homes[call_id], record)
        else:
            (story.rounds[-1].afterwards if story.rounds else story.opening).append(_event(record))
    for round, call in homes.values():
        if call.waiting_since:
            _pass_time(round, call, now)
    for call_id in homes.keys() & undone:
        homes[call_id][1].verdict = "undone"
    return story


def _round(record: AuditRecord) -> Round:
    data = record.data
    calls = [Call(each.get("call_id"), each["tool"], _json(each["arguments"])) for each in data.get("calls") or ()]
    spent = data.get("tokens", 0), data.get("cost", 0), data.get("seconds", 0)
    return Round(data.get("round"), record.time, data.get("content"), *spent, reply_id=record.id, calls=calls)


def _note(round: Round, call: Call, record: AuditRecord) -> None:
    if record.type == "call.started" and record.data.get("purpose") in ("fact", "probe"):
        return  # The answer has a record of its own.
    call.events.append(_event(record))
    if verdict := _VERDICTS.get(record.type):
        verdict = "asking" if (verdict, call.tool) == ("running", "ask_requester") else verdict
        _pass_time(round, call, record.time)
        call.verdict, call.waiting_since = verdict, record.time if verdict in _WAITS else None


def _pass_time(round: Round, call: Call, until: datetime) -> None:
    round.call_seconds = max(round.call_seconds, (until - round.time).total_seconds())
    if call.waiting_since:
        round.wait_seconds = min(round.call_seconds, round.wait_seconds + (until - call.waiting_since).total_seconds())


def _event(record: AuditRecord) -> Event:
    data, kind = record.data, record.type
    texts = [data.get(name) for name in _TEXTS]
    if kind == "call.held":
        texts = data.get("rules", [])
    value = next((name for name in ("result", "outcome") if name in data), "arguments" if kind == "call.edited" else "")
    return Event(
        type=kind,
        time=record.time,
        tone=_TONE_OF.get(kind, "quiet"),
        who=data.get("approver") or data.get("by"),
        text=" · ".join(text for text in texts if text and isinstance(text, str)),
        value=to_json(data[value]) if value in data else None,
        approval_id=data.get("approval_id") if kind == "call.held" else None,
    )


def _json(arguments: Any) -> str:
    """A model's arguments are recorded as the text that it wrote."""
    return arguments if isinstance(arguments, str) else to_json(arguments)
