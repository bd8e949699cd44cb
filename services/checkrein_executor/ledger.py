"""What the executor remembers of a run. An attempt is written here before it is made."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct, field

from checkrein.config.fields import EffectKind
from checkrein.messages import HaltRequested, Mandate, Permit, Subject
from checkrein.resources import Effect, Outcome, Reason
from checkrein.shell.brakes import Slots
from checkrein.shell.state import RunState, State
from checkrein.trust.demands import Demand
from checkrein.values import MAX_RESULT_BYTES, digest

CallStatus = Literal["proposed", "ready", "checking", "awaiting", "running", "unknown", "settled"]

# A call is `ready` when it waits only for time or a brake, `checking` for its facts, and `awaiting` for a person.
MOVES: dict[CallStatus, set[CallStatus]] = {
    "proposed": {"ready", "checking", "awaiting", "running", "settled"},
    "ready": {"ready", "checking", "awaiting", "running", "unknown", "settled"},
    "checking": {"ready", "unknown", "settled"},
    "awaiting": {"ready", "unknown", "settled"},
    "running": {"ready", "unknown", "settled"},
    "unknown": {"ready", "unknown", "settled"},
    "settled": set(),
}


class Denial(Struct, frozen=True):
    """Why a call changed nothing. The model reads `code` and `message`; `rule` and `cause` are for the record.

    `receipt` is that of an earlier call which makes this one needless. If this run made that, it is `fulfilled`.
    """

    code: str
    message: str
    receipt: str | None = None
    fulfilled: bool = False
    rule: str | None = None
    cause: str | None = None


class Call(Struct, omit_defaults=True):
    """A call of the open turn, or the undo that is under way. `version` and `effect` are as when it was proposed."""

    id: str
    tool: str
    version: str | None
    effect: EffectKind
    arguments: dict[str, Any]
    flaw: Denial | None = None
    undoes: str | None = None

    status: CallStatus = "proposed"
    since: float = 0
    """When its turn at the gate came."""
    hold: Reason | None = None
    wake_at: float | None = None
    ticket: str | None = None
    slots: Slots = field(default_factory=dict)

    approval_id: str | None = None
    demand: Demand | None = None
    expires_at: float = 0
    permits: list[Permit] = field(default_factory=list)
    proposed: dict[str, Any] | None = None
    """The model's own arguments, if an approver has edited them."""
    replaces: str | None = None

    attempt: int = 0
    worker: str | None = None
    sent_at: float = 0
    deadline: float = 0
    doubtful: bool = False
    """An earlier attempt of this idempotent call may have taken effect."""
    error: str = ""
    cleared: str = ""
    """Stands for an operator's word, after a restore, that this call has not been done."""

    reader: str | None = None
    """The worker that is reading its facts, or its probe."""
    facts: dict[str, str | None] = field(default_factory=dict)
    readings: int = 0
    failed_readings: int = 0
    probes: int = 0
    failed_probes: int = 0

    message: str = ""
    """What the model is told, once the call has settled."""
    is_cut: bool = False
    fulfilled: bool = False
    """What the model asked for has been done, so the later calls of its turn may go ahead."""

    def move(self, status: CallStatus, *, hold: Reason | None = None, wake_at: float | None = None) -> None:
        if status not in MOVES[self.status]:
            raise AssertionError(f"a call cannot go from {self.status} to {status}")
        self.status, self.hold, self.wake_at, self.ticket = status, hold, wake_at, None

    def resume(self, now: float) -> None:
        """If its permit ran out while it was held, that was not the approvers' doing: they are asked anew."""
        self.move("ready", wake_at=now)
        if self.permits and self.permits[-1].expires_at <= now:
            self.permits = []


class Charge(Struct, frozen=True):
    """What a call adds to one cap."""

    meter: str
    amount: Decimal
    at: float
    window: float


class Entry(Struct, omit_defaults=True):
    """A call that changes something and has been attempted. Its arguments and result lie in the payload `receipt`."""

    call_id: str
    tool: str
    fingerprints: list[str]
    claim: str | None
    undoes: str | None
    outcome: Outcome = "pending"
    code: str | None = None
    receipt: str | None = None
    charges: list[Charge] = field(default_factory=list)
    charged: bool = False
    resolved: bool = False
    """Its outcome is the word of an operator or a probe, not of the target's own answer."""
    worker: str | None = None
    """A worker in which its function was still running when it was resolved."""

    def may_yet_happen(self) -> bool:
        return self.outcome == "not_done" and self.worker is not None

    def effect(self) -> Effect:
        return Effect(self.call_id, self.tool, self.outcome, self.code)


class Ledger(RunState, omit_defaults=True):
    mandate: Mandate = field(default_factory=Mandate)
    turn: int = 0
    says: str = ""
    result_bytes: int = MAX_RESULT_BYTES
    planning: bool = False
    calls: list[Call] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)
    children: dict[str, str] = field(default_factory=dict)
    """The run that each call of a sub-agent has started."""
    latest_calls: list[dict[str, Any]] = field(default_factory=list)
    archived_calls: list[str] = field(default_factory=list)
    untrusted: list[str] = field(default_factory=list)
    closed_tools: list[str] = field(default_factory=list)
    halt: HaltRequested | None = None
    halted: int = 0
    undo_failed: bool = False
    refusals: int = 0
    reports: int = 0
    reported_hold: Reason | None = None
    unreported_seconds: float = 0
    asked: bool = False
    """The approval service has heard of this run."""
    purge: Literal["wanted", "done"] | None = None

    def owner(self) -> str | None:
        workers = [call.reader or call.worker for call in self.calls] + [
            entry.worker for entry in self.entries.values()
        ]
        return next(filter(None, workers), None)

    def due_at(self) -> float | None:
        return min((call.wake_at for call in self.calls if call.wake_at is not None), default=None)

    def columns(self) -> tuple[object, ...]:
        tenant = self.subject.tenant
        return tenant if self.unknown_call() else None, tenant if self.refusals else None, self.refusals

    def audience(self) -> str:
        return audience_of(self.subject, self.mandate.context)

    def distrust(self, sources: Iterable[str]) -> None:
        self.untrusted = list(dict.fromkeys((*self.untrusted, *sources)))

    def call(self, id: str) -> Call | None:
        return next((call for call in self.calls if call.id == id), None)

    def unknown_call(self) -> Call | None:
        """There is at most one, because calls that change something run one at a time."""
        return next((call for call in self.calls if call.status == "unknown"), None)


class Claim(State):
    """A business key of `once_per`, held across a tenant's runs. It mirrors the entry of the call that took it."""

    call_id: str
    outcome: Outcome
    receipt: str | None = None
    until: float | None = None
    audience: str = ""

    def is_held(self, now: float) -> bool:
        return self.outcome not in ("not_done", "undone") and (self.until is None or now < self.until)


def audience_of(subject: Subject, context: dict[str, Any]) -> str:
    """The same for runs that may see each other's results: those of one requester, with one context."""
    return digest(subject.tenant, subject.requester, context)[:32]
