"""A span is written once, when what it describes has ended, from stored times. So an open one holds no memory."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from checkrein.messages import Subject

Attributes = Mapping[str, str | int | float | None]


class Span(NamedTuple):
    """`id` and `parent` come from `traces.span_id`. `error` is a word of the platform's own, never a tool's."""

    name: str
    subject: Subject | None
    id: str
    parent: str | None
    start: float
    end: float
    attributes: Attributes
    error: str | None = None
    kind: Literal["INTERNAL", "CLIENT", "SERVER", "CONSUMER"] = "INTERNAL"
    trace_id: str = ""
    """Given where there is no `subject`."""


Trace = Callable[[Span], None]
