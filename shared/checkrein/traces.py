"""W3C trace context. A span's id follows from the ids of what it is about, so any process can name it at any time."""

import re

from checkrein.values import digest

_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(?:-.*)?")


def trace_id_in(traceparent: object) -> str | None:
    """The trace id of a valid header. An invalid one is ignored, as the specification asks."""
    return _part(traceparent, 1)


def span_id_in(traceparent: object) -> str | None:
    """The id of the sender's span."""
    return _part(traceparent, 2)


def span_id(*span: object) -> str:
    """The span that these values name. That of a run, a call or an approval is named by its id alone."""
    return digest(*span)[:16]


def traceparent(trace_id: str, *span: object) -> str:
    """A header for the span that these values name."""
    return f"00-{trace_id}-{span_id(*span)}-01"


def _part(traceparent: object, group: int) -> str | None:
    match = _TRACEPARENT.fullmatch(traceparent) if isinstance(traceparent, str) else None
    return match[group] if match else None
