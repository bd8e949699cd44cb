"""What the platform tells a Python tool. It imports little, since each sandbox loads it anew."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ToolContext:
    """Who a call is for. A tool gets it through a parameter of this type, which the model never sees."""

    principal: str
    tenant: str
    context: Mapping[str, Any]
    run_id: str
    trace_id: str
    idempotency_key: str
    traceparent: str = ""
    """The W3C header that makes the tool's own spans children of this attempt."""
