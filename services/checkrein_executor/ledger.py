"""What the executor remembers of a run. An attempt is written here before it is made."""

from typing import Any, Literal

from msgspec import Struct, field

from checkrein.config.schema import EffectKind
from checkrein.messages import HaltRequested, Permit
from checkrein.resources import Effect, Level, Outcome, Reason
from checkrein.shell.state import RunState, State

CallStatus = Literal["proposed", "ready", "awaiting", "running", "unknown", "settled"]

# A call is `ready` when it waits only for time to pass, and `awaiting` when it waits for a person.
MOVES: dict[CallStatus, set[CallStatus]] = {
    "proposed": {"ready", "awaiting", "running", "settled"},
    "ready": {"ready", "awaiting", "running", "unknown", "settled"},
    "awaiting": {"ready", "unknown", "settled"},
    "running": {"ready", "unknown", "settled"},
    "unknown": {"ready", "unknown", "settled"},
    "settled": set(),
}


class Call(Struct, omit_defaults=True):
    """A call of the open turn, or the undo that is under way. `version` and `effect` are as when it was proposed."""

    id: str
    tool: str
    version: str | None
    effect: EffectKind
    arguments: dict[str, Any]
    unreadable: str | None = None
    undoes: str | None = None

    status: CallStatus = "proposed"
    hold: Reason | None = None
    wake_at: float | None = None

    approval_id: str | None = None
    level: Level = "none"
    expires_at: float = 0
    permit: Permit | None = None

    attempt: int = 0
    worker: str | None = None
    sent_at: float = 0
    deadline: float = 0
    doubtful: bool = False
    """An earlier attempt of this idempotent call may have taken effect."""
    error: str = ""

    probes: int = 0
    failed_probes: int = 0
    prober: str | None = None

    message: str = ""
    """What the model is told, once the call has settled."""
    fulfilled: bool = False
    """What the model asked for has been done, so the later calls of its turn may go ahead."""

    def move(self, status: CallStatus, *, hold: Reason | None = None, wake_at: float | None = None) -> None:
        if status not in MOVES[self.status]:
            raise AssertionError(f"a call cannot go from {self.status} to {status}")
        self.status, self.hold, self.wake_at = status, hold, wake_at


class Entry(Struct, omit_defaults=True):
    """A call that changes something and has been attempted. Its arguments and result lie in the payload `receipt`."""

    call_id: str
    tool: str
    fingerprint: str
    claim: str | None
    undoes: str | None
    outcome: Outcome = "pending"
    code: str | None = None
    receipt: str | None = None
    resolved: bool = False
    """Its outcome is the word of an operator or a probe, not of the target's own answer."""

    def effect(self) -> Effect:
        return Effect(self.call_id, self.tool, self.outcome, self.code)


class Ledger(RunState, omit_defaults=True):
    context: dict[str, Any] = field(default_factory=dict)
    turn: int = 0
    calls: list[Call] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)
    closed_tools: list[str] = field(default_factory=list)
    halt: HaltRequested | None = None
    halted: int = 0
    undo_failed: bool = False
    reports: int = 0
    reported_hold: Reason | None = None
    unreported_seconds: float = 0

    def owner(self) -> str | None:
        return next((worker for call in self.calls if (worker := call.prober or call.worker)), None)

    def due_at(self) -> float | None:
        return min((call.wake_at for call in self.calls if call.wake_at is not None), default=None)

    def columns(self) -> tuple[str | None]:
        return (self.subject.tenant if self.unknown_call() else None,)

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

    def is_held(self, now: float) -> bool:
        return self.outcome not in ("not_done", "undone") and (self.until is None or now < self.until)
