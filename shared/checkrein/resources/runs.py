"""A run, its parts and its events."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

RunStatus = Literal[
    "queued", "running", "waiting", "needs_attention", "completed", "failed", "cancelled", "rolled_back"
]
Reason = Literal[
    "approval",
    "permit_refused",
    "question",
    "other_run",
    "stopped",
    "breaker",
    "rate_limit",
    "cancelling",
    "rolling_back",
    "round_limit",
    "time_limit",
    "token_limit",
    "call_limit",
    "cost_limit",
    "budget",
    "repeating",
    "tool_failing",
    "model_unavailable",
    "unknown_outcome",
    "resolution_contradicted",
    "undo_failed",
    "undo_missing",
    "model_refused",
    "reply_unusable",
    "output_invalid",
    "context_overflow",
    "agent_removed",
]
Outcome = Literal["pending", "done", "not_done", "unknown", "undone"]

FINAL_STATUSES: frozenset[RunStatus] = frozenset({"completed", "failed", "cancelled", "rolled_back"})
RESTING_STATUSES: frozenset[RunStatus] = FINAL_STATUSES | {"needs_attention"}
"""Those in which a run gets no further by itself."""


class Usage(Struct):
    """What a run has spent. `seconds` counts the work of models and tools, never a wait for people."""

    rounds: int = 0
    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0
    cost: float = 0.0


class Cause(Struct):
    """The event that started a run."""

    source: str
    id: str
    subject: str | None = None


class Effect(Struct):
    """What became of a call that was meant to change something. `code` says why it was not done or not undone."""

    call_id: str
    tool: str
    outcome: Outcome
    code: str | None = None


class Question(Struct):
    """What an agent has asked its requester, in the model's own words."""

    id: str
    text: str
    expires_at: datetime


class PlanStep(Struct):
    """`done` is the model's word for it. What really happened is in the run's `effects`."""

    text: str
    status: Literal["pending", "running", "done", "failed"]


class Plan(Struct):
    """A revision keeps the steps that are done or have failed, and replaces the rest."""

    revision: int
    steps: list[PlanStep]


class Note(Struct):
    """What an agent remembers about one user. `untrusted` names what its model had read when it wrote this."""

    id: str
    agent: str
    user: str
    text: str
    untrusted: list[str]
    run_id: str
    requester: str
    created_at: datetime
    expires_at: datetime


class Run(Struct):
    """One task given to an agent. `reason` is for programs, `detail` for people.

    `usage` and `effects` include those of its sub-agents, whose runs are its `children`. `conversation` is the id of
    the first of the runs that continue each other.
    """

    id: str
    tenant: str
    trace_id: str
    agent: str
    requester: str
    status: RunStatus
    reason: Reason | None
    detail: str | None
    output: str | None
    usage: Usage
    context: dict[str, Any]
    cause: Cause | None
    effects: list[Effect]
    created_at: datetime
    task: str = ""
    """The start of its input."""
    version: str | None = None
    untrusted: list[str] = field(default_factory=list)
    continues: str | None = None
    conversation: str | None = None
    parent: str | None = None
    children: list[str] = field(default_factory=list)
    question: Question | None = None
    plan: Plan | None = None


class ProposedCall(Struct):
    """A call as the model wrote it, before any check. Its result will quote `id`."""

    id: str
    tool: str
    arguments: Any


class RunEvent(Struct, omit_defaults=True):
    """News of a run. Give `id` as Last-Event-ID to go on after it.

    `text` adds to the reply that is being written, and `retract` takes all of that back. `reply` ends it, with its
    whole `text` and its `calls`. `result` is what the model is told of a `call`. `status` has the `run`.
    """

    id: str
    type: Literal["text", "retract", "reply", "result", "status"]
    text: str = ""
    calls: list[ProposedCall] = []
    call: str | None = None
    result: Any = None
    run: Run | None = None


class DirectCall(Struct):
    """A call that its caller wrote. Once made, `run.output` is its result. A `repeat` got the run of the first."""

    run: Run
    repeat: bool


class OfferedTool(Struct):
    """A tool as a model is shown it, without its bound arguments."""

    name: str
    description: str
    parameters: dict[str, Any]
    effect: str


class Toolset(Struct):
    """Those of an agent's tools that the caller's roles allow."""

    agent: str
    tools: list[OfferedTool]
