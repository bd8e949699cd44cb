"""A run as the planner keeps it. Its transcript lies apart, so that a step costs no more late in a run than early."""

from msgspec import Struct, field
from msgspec.structs import astuple

from checkrein.config.schema import Agent, Config
from checkrein.messages import Mandate, Proposal, Reported, SubjectSought
from checkrein.resources import Cause, Effect, Plan, Question, Reason, Run, RunStatus, Usage, moment
from checkrein.shell.brakes import Hold, Slots
from checkrein.shell.state import RunState, State
from checkrein.shell.step import Step
from checkrein.values import digest

MAX_SEARCHED_CHARACTERS = 300
BUSY_STATUSES = ("queued", "running")
OPEN_STATUSES = (*BUSY_STATUSES, "waiting", "needs_attention")


def searchable(text: str) -> str:
    """Text as a search compares it."""
    return " ".join(text.replace("\0", " ").casefold().split())[:MAX_SEARCHED_CHARACTERS]


class Standing(Struct, frozen=True):
    status: RunStatus
    reason: Reason | None = None
    detail: str | None = None


class Delegation(Struct):
    """A call that waits for a sub-agent's run to end, or to be undone, and whatever holds that run up."""

    call_id: str
    run_id: str
    undo: bool = False
    standing: Standing | None = None
    question: Question | None = None


class StoredRun(RunState, omit_defaults=True):
    """It is flat because a field at its default is not stored, so a run pays nothing for what it does not use."""

    created_at: float
    mandate: Mandate
    cause: Cause | None
    model: str
    model_name: str
    limits: dict[str, float]
    """The agent's limits when the run started."""
    usage: Usage
    """Its own, without that of its sub-agents."""
    standing: Standing
    """What callers see. It follows from the fields below."""

    granted: dict[str, float] = field(default_factory=dict)
    """Limits that an operator has set for this run."""
    rest: Standing | None = None
    """Why the loop has stopped, for good or until someone acts."""
    over_budget: bool = False
    """An operator has let it and its sub-agents go on, whatever the budgets say."""
    output: str | None = None
    answered_at: float | None = None
    """When a direct call got its result."""
    untrusted: tuple[str, ...] = ()
    continues: str | None = None
    conversation: str | None = None
    earlier_rounds: int = 0
    parent_span: str | None = None
    endings: int = 0
    """How often it has come to a final status. A rollback ends it again."""

    # What the model sees: context/
    entries: int = 0
    """The length of the stored transcript. The model sees it from `start` on, and this run's input lies at `goal`."""
    start: int = 1
    goal: int = 1
    seen_bytes: int = 0
    is_compact: bool = False
    """It has been compacted as far as it can be, since the model last replied."""
    asked_bytes: int = 0
    refused_bytes: int | None = None
    is_routed: bool = False
    found_tools: list[str] = field(default_factory=list)
    has_cut_results: bool = False
    tools_digest: str = ""

    # What it does beside calling tools: abilities/
    plan: Plan | None = None
    planning: bool = False
    question: Question | None = None
    repairs: int = 0
    delegation: Delegation | None = None
    children: list[str] = field(default_factory=list)
    delegated: Usage | None = None

    # Asking the model: lifecycle/thinking.py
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

    # Turns and their outcomes: lifecycle/acting.py
    reply: str | None = None
    """The model's message of the open turn. It joins the transcript together with its results, never without."""
    results: list[str] | None = None
    to_summarise: list[int] = field(default_factory=list)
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

    # Cancelling and rolling back: lifecycle/steering.py
    halts_requested: int = 0
    halts_finished: int = 0
    rollback: bool = False

    # Its part in a canary: rollout/
    version: str | None = None
    """Only an agent that has versions gives one, and only then are `refusals` and `rejections` counted."""
    version_mark: str | None = None
    refusals: int = 0
    rejections: int = 0

    # Its deletion: privacy/
    ended_at: float | None = None
    purging: bool = False
    erasures: list[str] = field(default_factory=list)
    """Those that want it purged as soon as it has ended."""
    erased_below: list[str] = field(default_factory=list)
    """Runs of sub-agents whose purge waits for this one's end."""
    intake: str | None = None
    """Its key, if that holds only for a while after its end."""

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
            self.version,
            self.version_mark,
            self.refusals,
            self.rejections,
        )

    def _words(self) -> str:
        about = self.cause and self.cause.subject
        return searchable(f"{self.subject.requester} {about or ''} {self.mandate.task[:MAX_SEARCHED_CHARACTERS]}")

    def signals(self) -> tuple[str, ...]:
        stepped = step_signal(self.id)
        return (stepped,) if self.standing.status in BUSY_STATUSES else (stepped, self.id)

    def spent(self) -> Usage:
        """Its sub-agents included."""
        if self.delegated is None:
            return self.usage
        return Usage(*(own + theirs for own, theirs in zip(astuple(self.usage), astuple(self.delegated), strict=True)))

    def first_model(self) -> tuple[str, str]:
        return self.own_model or (self.model, self.model_name)

    def told_effects(self) -> list[dict[str, str]]:
        """As another run's model is told of them."""
        return [{"tool": effect.tool, "outcome": effect.outcome} for effect in self.effects.values()]

    def open_question(self) -> Question | None:
        return self.question or (self.delegation.question if self.delegation else None)

    def note_tools(self, offered: list[str]) -> bool:
        """Whether these differ from the tools that were last put on the record."""
        before, self.tools_digest = self.tools_digest, digest(offered)[:12]
        return before != self.tools_digest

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
            usage=self.spent(),
            context=self.mandate.context,
            cause=self.cause,
            effects=list(self.effects.values()),
            created_at=moment(self.created_at),
            task=self.mandate.task,
            untrusted=list(self.untrusted),
            continues=self.continues,
            conversation=self.conversation or self.id,
            parent=self.mandate.ancestors[-1].run_id if self.mandate.ancestors else None,
            children=self.children,
            question=self.open_question(),
            plan=self.plan,
            version=self.version,
        )


def step_signal(run_id: str) -> str:
    """Given at every change of a run. Its bare id is given only when it is not at work."""
    return f"step {run_id}"


def agent_of(config: Config, run: StoredRun) -> Agent | None:
    agent = config.agents.get(run.subject.agent)
    return agent and agent.at(run.version)


def lineage(step: Step, run: StoredRun) -> list[StoredRun]:
    """A run, its parent, and so on up."""
    if not run.mandate.ancestors:
        return [run]
    return [run, *filter(None, (step.get(StoredRun, each.run_id) for each in reversed(run.mandate.ancestors)))]


def topmost(step: Step, run: StoredRun) -> StoredRun:
    return lineage(step, run)[-1] if run.mandate.ancestors else run


class Intake(State):
    """The run that an idempotency key or a business event has started. `request` is a digest of what was asked."""

    run_id: str
    request: str | None
    ended_at: float | None = None
    """When the run ended, once it has been purged."""


class Search(State):
    """The planner's search for one erasure. Once it is over, only its id is left, so that it is not made twice."""

    sought: SubjectSought | None
    worker: str | None

    def owner(self) -> str | None:
        return self.worker
