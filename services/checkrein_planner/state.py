"""A run as the planner keeps it. Its transcript lies apart, so that a step costs no more late in a run than early."""

from msgspec import Struct, field
from msgspec.structs import astuple

from checkrein.messages import Mandate, Proposal, Reported
from checkrein.resources import Cause, Effect, Reason, Run, RunStatus, Usage, moment
from checkrein.shell.brakes import Hold, Slots
from checkrein.shell.state import RunState, State
from checkrein.values import digest

MAX_SEARCHED_CHARACTERS = 300


def searchable(text: str) -> str:
    """Text as a search compares it."""
    return " ".join(text.replace("\0", " ").casefold().split())[:MAX_SEARCHED_CHARACTERS]


class Standing(Struct, frozen=True):
    status: RunStatus
    reason: Reason | None = None
    detail: str | None = None


class StoredRun(RunState, omit_defaults=True):
    created_at: float
    mandate: Mandate
    cause: Cause | None
    model: str
    model_name: str
    limits: dict[str, float]
    """The agent's limits when the run started."""
    usage: Usage
    standing: Standing
    """What callers see. It follows from the fields below."""

    granted: dict[str, float] = field(default_factory=dict)
    """Limits that an operator has set for this run."""
    rest: Standing | None = None
    """Why the loop has stopped, for good or until someone acts."""
    over_budget: bool = False
    """An operator has let it go on, whatever the budgets say."""
    output: str | None = None
    answered_at: float | None = None
    """When a direct call got its result."""
    entries: int = 0
    """The length of the stored transcript."""

    asks: int = 0
    last_heard: int = 0
    failures: int = 0
    worker: str | None = None
    wake_at: float | None = None
    brake: Hold | None = None
    principal_slots: Slots = field(default_factory=dict)
    model_slots: Slots = field(default_factory=dict)
    own_model: tuple[str, str] | None = None
    """The `model` and `model_name` that it started with, while those name a fallback."""
    streamed: bool = False
    draft: str = ""
    """The text so far of the reply that is being written."""

    reply: str | None = None
    """The model's message of the open turn. It joins the transcript together with its results, never without."""
    unsent: list[Proposal] = field(default_factory=list)
    says: str = ""
    marks: list[tuple[str, str]] = field(default_factory=list)
    """The tool and a digest of each call in the open turn."""
    repeats: dict[str, int] = field(default_factory=dict)
    tool_failures: dict[str, int] = field(default_factory=dict)
    turns: int = 0
    hold: Reason | None = None
    effects: dict[str, Effect] = field(default_factory=dict)
    contradicted: bool = False
    reports: int = 0
    early_reports: dict[int, Reported] = field(default_factory=dict)

    halts_requested: int = 0
    halts_finished: int = 0
    rollback: bool = False

    def owner(self) -> str | None:
        return self.worker

    def due_at(self) -> float | None:
        return self.wake_at

    def columns(self) -> tuple[object, ...]:
        subject, standing = self.subject, self.standing
        cause = digest(self.cause.id) if self.cause else None
        return (
            subject.tenant,
            subject.requester,
            subject.agent,
            cause,
            self._words(),
            standing.status,
            standing.reason,
            *astuple(self.usage),
        )

    def _words(self) -> str:
        about = self.cause and self.cause.subject
        return searchable(f"{self.subject.requester} {about or ''} {self.mandate.task[:MAX_SEARCHED_CHARACTERS]}")

    def signals(self) -> tuple[str, ...]:
        stepped = step_signal(self.id)
        return (stepped,) if self.standing.status in ("queued", "running") else (stepped, self.id)

    def public(self) -> Run:
        return Run(
            id=self.id,
            tenant=self.subject.tenant,
            trace_id=self.subject.trace_id,
            agent=self.subject.agent,
            requester=self.subject.requester,
            status=self.standing.status,
            reason=self.standing.reason,
            detail=self.standing.detail,
            output=self.output,
            usage=self.usage,
            context=self.mandate.context,
            cause=self.cause,
            effects=list(self.effects.values()),
            created_at=moment(self.created_at),
            task=self.mandate.task,
        )


def step_signal(run_id: str) -> str:
    """Given at every change of a run. Its bare id is given only when it is not at work."""
    return f"step {run_id}"


class Intake(State):
    """The run that an idempotency key or a business event has started. `request` is a digest of what was asked."""

    run_id: str
    request: str | None
