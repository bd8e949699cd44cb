"""What callers see. The same objects travel over HTTP, on the public topics and through the SDK."""

from datetime import UTC, datetime
from typing import Any, Generic, Literal, TypeVar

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
ApprovalStatus = Literal["pending", "approved", "rejected", "expired", "withdrawn", "superseded"]
Decision = Literal["approve", "reject"]
Verdict = Literal["allowed", "held", "denied", "approved", "rejected"]
Level = Literal["none", "confirm", "review", "strict"]

FINAL_STATUSES: frozenset[RunStatus] = frozenset({"completed", "failed", "cancelled", "rolled_back"})

Item = TypeVar("Item")


class Page(Struct, Generic[Item]):
    """Part of a list. Pass `next` as `after` to get the rest."""

    items: list[Item]
    next: str | None = None


class Usage(Struct):
    """What a run has spent. `seconds` counts the work of models and tools, never a wait for people."""

    rounds: int = 0
    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0
    cost: float = 0.0


class UsageTotal(Struct):
    """What the runs of one agent, principal or tenant have spent."""

    name: str
    runs: int
    usage: Usage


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


class Vote(Struct):
    """One person's decision. `system` names the approval system that carried it, if one did."""

    approver: str
    decision: Decision
    comment: str | None
    system: str | None
    time: datetime


class Panel(Struct, frozen=True):
    """`quorum` different approvers, each with one of `roles`. With no roles, any approver counts."""

    roles: tuple[str, ...]
    quorum: int


class Approval(Struct):
    """A call that waits for people. A decision quotes `digest`, which stands for this call and these arguments.

    `reason`, `rules` and `facts` come from the platform, and `task` and `context` from the requester. `model_says` is
    the model's own claim, which nothing has checked. `untrusted` names what the model has read that may have
    steered it. `parameters` is the schema for an edit, if one is allowed.
    """

    id: str
    tenant: str
    run_id: str
    trace_id: str
    tool: str
    arguments: dict[str, Any]
    digest: str
    level: Level
    status: ApprovalStatus
    requester: str
    reason: str
    quorum: int
    votes: list[Vote]
    expires_at: datetime
    approvers: list[Panel]
    escalated_to: list[str]
    rules: list[str]
    facts: dict[str, Any]
    task: str
    context: dict[str, Any]
    model_says: str
    untrusted: list[str]
    parameters: dict[str, Any] | None
    revision: int
    replaces: str | None
    summary: str | None = None
    """The call in plain words, from the tool's `summary`."""
    bound: list[str] = []
    """The arguments that an edit must leave as they are."""


class UnknownCall(Struct):
    """A call that may or may not have taken effect. It can be resolved as `not_done` once `deadline` has passed."""

    id: str
    run_id: str
    tool: str
    arguments: dict[str, Any]
    idempotency_key: str
    sent_at: datetime
    deadline: datetime
    error: str


class Signed(Struct, kw_only=True, tag_field="type", forbid_unknown_fields=True):
    """The word of the checkpoint key that has the id `key`."""

    key: str = ""
    signature: str = ""


class Erasure(Signed, tag="erasure"):
    """Stands in for a record's content, of which only `digest` is left."""

    digest: str
    by: str
    reference: str
    time: datetime


class AuditRecord(Struct):
    """One thing that happened, in a run or outside any. `number` counts from 1 within `stream`, so a gap shows.

    `principal` is whoever acted, or else the run's requester. An `erased` record has empty `data`.
    """

    id: str
    run_id: str | None
    trace_id: str
    stream: str
    number: int
    type: str
    time: datetime
    data: dict[str, Any]
    tenant: str = ""
    requester: str | None = None
    principal: str = ""
    tool: str | None = None
    verdict: Verdict | None = None
    chain: int = 0
    position: int = 0
    hash: str = ""
    salt: str | None = None
    erased: Erasure | None = None


class ChainHead(Struct, forbid_unknown_fields=True):
    """A chain has had `length` records and ends in `hash`. The first `expired` are gone, up to `expired_hash`."""

    chain: int
    length: int
    hash: str
    expired: int
    expired_hash: str


class Checkpoint(Signed, tag="checkpoint"):
    """Where each of a tenant's chains ended at `time`. The `broken` ones are gone, or their heads are forged."""

    tenant: str
    time: datetime
    chains: list[ChainHead]
    broken: list[int]


class DeadLetter(Struct):
    """A Kafka record that was refused. Bytes that are not UTF-8 are shown as escapes."""

    id: str
    tenant: str
    service: str
    topic: str
    partition: int
    offset: int
    reason: str
    time: datetime
    status: Literal["dead", "redriven"] = "dead"
    headers: dict[str, str] | None = None
    value: str | None = None


class Stop(Struct):
    """A kill switch that is on. `target` is `all`, `tool:NAME` or `agent:NAME`."""

    target: str
    by: str
    since: datetime
    comment: str | None


class VersionFigures(Struct):
    """Over a version's latest `runs`, 1,000 at most, that have ended or need attention.

    `failures`, `refusals` and `rejections` count the runs that had any. `cost` is a run's mean. `latency` is the 95th
    percentile of a run's working time, in seconds.
    """

    version: str
    runs: int
    failures: int
    refusals: int
    rejections: int
    cost: float
    median_latency: float
    latency: float


class Canary(Struct):
    """An agent's candidate in the caller's tenant, beside the version that serves the other runs.

    `share` is the fraction of new runs that it gets now. `withdraw_above` is keyed like the figures, with fractions for
    the three counts. A candidate that was withdrawn automatically has no `decided_by`.
    """

    agent: str
    status: Literal["trying", "promoted", "withdrawn"]
    share: float
    candidate: VersionFigures
    incumbent: VersionFigures
    min_runs: int | None
    withdraw_above: dict[str, float]
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None


class BulkResult(Struct):
    """`runs` are the first of those `matched`. Pass `through` along, to act on no run newer than the preview."""

    matched: int
    changed: int
    runs: list[str]
    through: str | None
    more: bool


class Problem(Struct):
    """Why a request was refused (RFC 9457). `type` ends in `code`."""

    type: str
    title: str
    status: int
    code: str
    detail: str


def moment(epoch_seconds: float) -> datetime:
    return datetime.fromtimestamp(epoch_seconds, UTC)
