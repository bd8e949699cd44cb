"""What the services say to each other.

Any message may arrive twice, late, or ahead of an earlier one, and none grows with the run. A tag ends in its
version: adding a field with a default keeps it, and any other change needs a new one.
"""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from checkrein.resources import ApprovalStatus, Effect, Reason
from checkrein.trust.demands import Demand
from checkrein.values import MAX_RESULT_BYTES

RUNS_TOPIC = "checkrein.runs"
APPROVALS_TOPIC = "checkrein.approvals"
DECISIONS_TOPIC = "checkrein.decisions"
DEAD_LETTERS_TOPIC = "checkrein.dead-letters"
CHECKPOINTS_TOPIC = "checkrein.checkpoints"
MARKS_TOPIC = "checkrein.marks"

DECISION_TYPE = "checkrein.approval.decision"

NO_RUN = "-"

Id = Annotated[str, Meta(pattern=r"^[\w.:-]{1,128}$")]


def inbox_topic(service: str) -> str:
    return f"checkrein.inbox.{service}"


class Subject(Struct, frozen=True):
    """The run that something is about, and on whose behalf it acts."""

    run_id: str
    tenant: str
    requester: str
    agent: str
    trace_id: str


class CheckedSubject(Subject, frozen=True):
    """What a subject must be when it comes from Kafka. Every step reads a stored one, which needs no second look."""

    run_id: Id
    tenant: Id
    agent: Id
    trace_id: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}$")]


class Message(Struct, tag_field="message"):
    """Anything that a state machine decides on. Only the kinds in a service's `inbox` are accepted from Kafka."""


class RunMessage(Message):
    subject: Subject


class Proposal(Struct, frozen=True):
    """A call as the model wrote it. Nothing about it has been checked."""

    tool: str
    arguments: str


def call_id(run_id: str, turn: int, index: int) -> str:
    return f"{run_id}.{turn}.{index}"


def run_of(call_id: str) -> str:
    return call_id.partition(".")[0]


def whole_result_id(call_id: str) -> str:
    """The payload that holds a call's result, if the model was shown only its start."""
    return f"whole_{call_id}"


class Ancestor(Struct, frozen=True):
    run_id: Id
    agent: Id


class Mandate(Struct, frozen=True):
    """What the requester brought to a run. `task` is the start of its input, and `untrusted` its doubtful sources.

    A sub-agent's run has `ancestors`, the topmost first. `event_at` is when Kafka got the event that started it.
    """

    roles: tuple[str, ...] = ()
    context: dict[str, Any] = {}
    task: str = ""
    signed_in: bool = False
    untrusted: tuple[str, ...] = ()
    direct: bool = False
    ancestors: tuple[Ancestor, ...] = ()
    event_at: float | None = None

    def agents(self, subject: Subject) -> list[str]:
        """The run's own agent and each above it, once."""
        return list(dict.fromkeys((subject.agent, *(each.agent for each in self.ancestors))))


class TurnProposed(RunMessage, tag="turn_proposed.1"):
    """Planner to executor. Turns count from 1, and the next is proposed only after this one's results came back.

    The first brings the `mandate`. `says` is the start of what the model wrote beside its calls. Each result is cut
    to `result_bytes`. While a run is `planning`, it may do nothing but make its plan.
    """

    turn: int
    calls: list[Proposal]
    says: str = ""
    mandate: Mandate | None = None
    sensitive: list[str] = []
    result_bytes: int = MAX_RESULT_BYTES
    planning: bool = False


class HaltRequested(RunMessage, tag="halt_requested.1"):
    """Planner to executor: cancel, and maybe roll back. `turns` have been proposed, and no more will be.

    It has applied so many `reports`, and has yet to answer the call that it is `serving`.
    """

    number: int
    turns: int
    rollback: bool
    reports: int = 0
    serving: Id | None = None


class Handover(Struct, frozen=True):
    """A call that has passed the gate, for the planner to serve. `child` is the run to start, or to `undo`."""

    call_id: Id
    tool: str
    arguments: dict[str, Any]
    child: Id | None
    undo: bool


class Served(RunMessage, tag="served.1"):
    """Planner to executor: a handed-over call's result as JSON, or with a `code`, why there is none.

    A sub-agent that gives no result may have `changed` something all the same.
    """

    call_id: Id
    text: str
    code: str | None = None
    untrusted: tuple[str, ...] = ()
    changed: bool = False
    sensitive: list[str] = []


class Reported(RunMessage, tag="reported.1"):
    """Executor to planner: what has changed since the report before. The planner applies them by `number`.

    `cut` says which of the `results` were truncated, and `untrusted` what the model will have read with them.
    One that `restates` the run waits for no earlier one, since a restore may have lost that.
    """

    number: int
    effects: list[Effect] = []
    seconds: float = 0.0
    hold: Reason | None = None
    results: list[str] | None = None
    halted: int = 0
    contradicted: bool = False
    handed: list[Handover] = []
    cut: list[int] = []
    untrusted: list[str] = []
    restates: bool = False
    sensitive: list[str] = []


class Briefing(Struct, frozen=True):
    """What an approver is told, beside the call itself."""

    reason: str = ""
    rules: list[str] = []
    facts: dict[str, Any] = {}
    task: str = ""
    context: dict[str, Any] = {}
    model_says: str = ""
    untrusted: list[str] = []
    summary: str | None = None


class Editable(Struct, frozen=True):
    """An edit must fit `parameters`, and leave the `bound` arguments as they are."""

    parameters: dict[str, Any]
    bound: list[str]


class ApprovalWanted(RunMessage, tag="approval_wanted.1"):
    """Executor to approval. A withdrawal repeats the request, since it may get there first.

    `replaces` is the approval whose edit led to this one.
    """

    approval_id: Id
    call_id: Id
    tool: str
    version: str
    arguments: dict[str, Any]
    demand: Demand
    expires_at: float
    briefing: Briefing = Briefing()
    editable: Editable | None = None
    replaces: Id | None = None
    remind_seconds: float | None = None
    escalate_at: float | None = None
    withdrawn: bool = False
    sensitive: list[str] = []


class Permit(Struct, frozen=True):
    """The approval service's word that a call has met `demand`. `digest` covers run, call, tool and arguments."""

    digest: str
    demand: Demand
    expires_at: float
    signature: bytes = b""


class ApprovalSettled(RunMessage, tag="approval_settled.1"):
    """Approval to executor. Only the permit is trusted: the rest can refuse or edit a call, but never start one."""

    approval_id: Id
    call_id: Id
    status: ApprovalStatus
    comment: str | None = None
    permit: Permit | None = None
    edit: dict[str, Any] | None = None


class Recorded(RunMessage, tag="recorded.1"):
    """Any service to audit. `principal` is whoever acted, if not the requester. The run's id may be NO_RUN."""

    stream: Id
    number: Annotated[int, Meta(ge=1, lt=10**9 - 1)]
    type: Id
    time: float
    data: Raw
    principal: str | None = None


class Noted(Message):
    """Has the service that is asked record something that belongs to no run, as `Step.note` does."""

    tenant: str
    principal: str
    type: str
    data: dict[str, Any]


class Purge(RunMessage, tag="purge.1"):
    """Delete a run's working data. It goes from planner to executor, approval, planner again, and last to audit."""

    erasures: list[Id] = []


class SubjectSought(Message, tag="subject_sought.1"):
    """Audit to planner: the runs that it has found for an erasure. The values lie in the payload `id`."""

    id: Id
    tenant: Id
    pseudonyms: list[str]
    run_ids: list[Id]
    max_runs: int
    preview: bool


class SubjectFound(Message, tag="subject_found.1"):
    """Planner to audit: all the runs. Those that are `gone` had been purged already."""

    id: Id
    run_ids: list[Id]
    unfinished: list[Id]
    gone: list[Id]
    notes: int


class Record(Struct, frozen=True):
    """A Kafka record, untouched."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    headers: list[tuple[str, bytes | None]]
    value: bytes | None


class Received(Message, tag="received.1"):
    """A record for a service to read, fresh from Kafka or redriven by audit."""

    record: Record


class DeadLettered(Message, tag="dead_lettered.1"):
    """Any service to audit. `record` is masked, and the payload holds it as it was received."""

    service: Id
    tenant: Id
    record: Record
    reason: str
    payload_id: Id


class Bundled(Message, tag="bundled.1"):
    """Many records for audit, all of one tenant and one commit."""

    records: list[Raw]


class Stowed(Message, tag="stowed.1"):
    """Stands in for a message that is too large to travel, and lies in the payloads table."""

    payload_id: Id
