"""W3C trace context. A run has one trace id, and each call or message under it a span id of its own."""

import re

from checkrein.values import digest

_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?")


def trace_id_in(traceparent: object) -> str | None:
    """The trace id of a valid header. An invalid one is ignored, as the specification asks."""
    match = _TRACEPARENT.fullmatch(traceparent) if isinstance(traceparent, str) else None
    return match[1] if match else None


def traceparent(trace_id: str, *span: object) -> str:
    """A header for the span that these values name."""
    return f"00-{trace_id}-{digest(*span)[:16]}-01"
