"""An audit record as one line for people. Long values are cut; `--json` has them whole."""

import re
from typing import Any

from checkrein.resources import AuditRecord
from checkrein.text.visible import inert
from checkrein.values import to_json

MAX_VALUE_CHARACTERS = 300

# What is said about each type of record. A phrase whose value the record lacks is left out.
_ENDING = ("{reason}:", "{detail}")
_VOTE = ("{tool}", "by {approver}", "through {system}", "- {comment}")
_REFUSAL = ("{tool}", "{code}:", "{message}", "({rule})", "{cause}")
_PHRASES = {
    "run.started": ("{requester}", "asks {agent}:", "{input}"),
    "run.completed": ("{output}",),
    "run.failed": _ENDING,
    "run.cancelled": _ENDING,
    "run.rolled_back": _ENDING,
    "run.needs_attention": _ENDING,
    "run.waiting": ("{detail}",),
    "run.answered": ("by {by}",),
    "plan.made": ("revision {revision}:", "{steps}"),
    "plan.step_done": ("{step}:", "{text}"),
    "plan.step_failed": ("{step}:", "{text}", "({code})"),
    "prompt.compacted": ("{left_out} messages are left out",),
    "prompt.tools_changed": ("{tools}",),
    "result.summarised": ("{summary}",),
    "output.refused": ("attempt {attempt}:", "{error}"),
    "run.cancel_requested": ("by {by}",),
    "run.rollback_requested": ("by {by}",),
    "run.resumed": ("by {by}", "with limits {limits}"),
    "model.replied": ("round {round}:", "{content}", "proposes {calls}"),
    "model.failed": ("attempt {attempt}:", "{error}"),
    "model.fell_back": ("from {model}", "to {to}:", "{cause}"),
    "model.truncated": ("{detail}",),
    "call.held": ("{tool}", "needs approval ({level})"),
    "call.started": ("{tool}", "{arguments}", "as {purpose}", "(attempt {attempt})", "in {child}"),
    "call.succeeded": ("{tool}", "-> {result}"),
    "call.failed": _REFUSAL,
    "call.refused": _REFUSAL,
    "call.retrying": ("{tool}", "after {error}"),
    "call.unknown": ("{tool}", "may have taken effect:", "{error}"),
    "call.resolved": ("{tool}", "is {outcome}", "according to {by}", "-> {result}"),
    "call.late_outcome": ("{tool}", "was {outcome}", "-> {result}", "(contradicts the resolution: {contradicts})"),
    "call.stopped": ("{tool}", "is held by the stop on {target},", "set by {by}"),
    "call.edited": ("{tool}", "{arguments}"),
    "fact.read": ("{name}", "-> {result}"),
    "fact.failed": ("for {tool}:", "{error}"),
    "probe.answered": ("for {tool}", "-> {result}"),
    "probe.failed": ("for {tool}:", "{error}"),
    "delivery.abandoned": ("to {destination}", "after {attempts} attempts:", "{error}"),
    "config.loaded": ("version {version}", "in the {service} service"),
    "permit.refused": ("{tool}:", "{cause}"),
    "approval.requested": ("{tool}", "{arguments}"),
    "approval.approved": _VOTE,
    "approval.voted": _VOTE,
    "approval.superseded": (*_VOTE, "with {arguments}"),
    "approval.reminded": ("{tool}",),
    "approval.escalated": ("{tool}", "to {to}"),
    "approval.rejected": _VOTE,
    "approval.expired": ("{tool}",),
    "approval.withdrawn": ("{tool}",),
    "approval.decision_refused": ("{tool}", "from {approver}:", "{code}:", "{detail}"),
}
_USUAL = {"call.started": {"purpose": "model", "attempt": 1}}
_NAME = re.compile(r"\{(\w+)\}")


def is_news(record: AuditRecord) -> bool:
    """What the model is told only repeats the results and orders that have lines of their own."""
    return record.type not in ("call.told", "prompt.extended")


def timeline_line(record: AuditRecord) -> str:
    """Local time, type and what happened. The line is safe to print, whatever the record holds."""
    return inert(f"{record.time.astimezone():%H:%M:%S}  {record.type:<19}  {what_happened(record)}".rstrip())


def what_happened(record: AuditRecord) -> str:
    if record.erased:
        return f"(erased at the request of {record.erased.by})"
    if record.type not in _PHRASES:
        return " ".join(f"{name}={brief(value)}" for name, value in record.data.items())
    usual = _USUAL.get(record.type, {})
    values = {name: value for name, value in record.data.items() if value not in (None, "", usual.get(name))}
    if calls := values.pop("calls", None):
        values["calls"] = ", ".join(f"{call['tool']} {call['arguments']}" for call in calls)
    texts = {name: brief(value) for name, value in values.items()}
    said = [phrase for phrase in _PHRASES[record.type] if texts.keys() >= set(_NAME.findall(phrase))]
    return " ".join(said).removesuffix(":").format_map(texts)


def brief(value: Any) -> str:
    text = value if isinstance(value, str) else to_json(value)
    if len(text) <= MAX_VALUE_CHARACTERS:
        return text
    return f"{text[:MAX_VALUE_CHARACTERS]}... ({len(text):,} characters)"
