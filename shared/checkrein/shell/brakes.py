"""Holds work until something changes: the one mechanism behind rates, concurrency limits, breakers and stops.

A brake is a state, so it holds across replicas and restarts. What it holds waits as a ticket in its tenant's line,
and costs nothing until its turn. The lines take turns, so that one tenant's flood does not delay another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from msgspec import Struct, field

from checkrein.config.brakes import Throttled
from checkrein.messages import Message
from checkrein.resources import Reason
from checkrein.shell.meters import Tally
from checkrein.shell.state import State
from checkrein.shell.step import Due, Step

MAX_WAKES_PER_BATCH = 200
NO_ROOM_SECONDS = 0.5
# A line is let through evenly, but may catch up on this much time, since timers are not exact.
CATCH_UP_SECONDS = 0.1


class Line(Struct):
    id: str
    first: int = 0
    end: int = 0


class Brake(State, omit_defaults=True):
    shut: bool = False
    in_use: int = 0
    started: Tally = field(default_factory=Tally)
    delayed_starts: Tally = field(default_factory=Tally)
    paced_until: float = 0
    failures: int = 0
    open_until: float = 0
    lines: dict[str, Line] = field(default_factory=dict)
    wake_at: float | None = None

    def due_at(self) -> float | None:
        return self.wake_at


class Ticket(State):
    waiter: str


class Nudged(Message):
    """A brake may have room for the next in line. `woken` have gone before it in this batch."""

    id: str
    woken: int = 0


class Hold(Struct, frozen=True):
    """A waiter's place. A ticket that is not its latest is stale, and is passed over."""

    ticket: str
    reason: Reason


class Slot(Struct, frozen=True):
    """Leave to go ahead. One that counts against a concurrency limit must be given back."""

    brake: str
    counts: bool


@dataclass(slots=True)
class Brakes:
    """A service's brakes within one step. `settings` gives a brake's limits as the config now has them."""

    step: Step
    settings: Callable[[str], Throttled | None]
    _turn: tuple[str, str] | None = None

    def enter(self, id: str, waiter: str, tenant: str) -> Slot | Hold:
        settings, now = self.settings(id), self.step.now
        if settings is None or not (settings.rate or settings.concurrency or settings.circuit()):
            return Slot(id, counts=False)
        brake = self._brake(id)
        is_open = _is_open(brake, settings)
        has_turn = self._turn == (id, waiter)
        if not has_turn and (brake.lines or self._free_at(brake, settings) != now):
            return self.join(id, waiter, tenant, "breaker" if is_open else "rate_limit")
        if rate := settings.rate:
            brake.started.add(Decimal(1), at=now, window=rate.seconds)
            if has_turn:
                brake.paced_until = max(brake.paced_until, now - CATCH_UP_SECONDS) + rate.seconds / rate.count
        if (breaker := settings.circuit()) and is_open:  # This one tests the water, and the rest wait for how it goes.
            brake.open_until = now + breaker.pause
        brake.in_use += bool(settings.concurrency)
        return Slot(id, counts=bool(settings.concurrency))

    def start_late(self, id: str) -> bool:
        """For work that starts some time after it entered. Uneven delays could otherwise bunch it beyond the rate."""
        if (settings := self.settings(id)) is None or settings.rate is None:
            return True
        starts = self._brake(id).delayed_starts
        if starts.total(self.step.now) >= settings.rate.count:
            return False
        starts.add(Decimal(1), at=self.step.now, window=settings.rate.seconds)
        return True

    def join(self, id: str, waiter: str, tenant: str, reason: Reason) -> Hold:
        brake = self._brake(id)
        line = brake.lines.setdefault(tenant, Line(self.step.new_id("line")))
        ticket = self.step.add(Ticket(f"{line.id}.{line.end}", waiter))
        line.end += 1
        self._nudge(brake)
        return Hold(ticket.id, reason)

    def leave(self, slot: Slot) -> None:
        if slot.counts:
            brake = self._brake(slot.brake)
            brake.in_use -= 1
            self._nudge(brake)

    def note(self, id: str, *, answered: bool) -> None:
        """Tell a breaker how an attempt went. A refusal is an answer too."""
        if (settings := self.settings(id)) and (breaker := settings.circuit()):
            brake = self._brake(id)
            was_open, brake.failures = _is_open(brake, settings), 0 if answered else brake.failures + 1
            if _is_open(brake, settings):
                brake.open_until = self.step.now + breaker.pause
            elif was_open:
                self._nudge(brake)

    def shut(self, id: str, shut: bool) -> None:
        brake = self._brake(id)
        brake.shut = shut
        self._nudge(brake)

    def resolve(self, message: Message) -> Message | Ticket | None:
        """A message about a brake becomes the ticket whose turn it is, if anyone's. Any other stays as it is.

        The ticket's holder should `enter` within this step, or the turn passes to the next.
        """
        if isinstance(message, Nudged):
            return self._next_in_line(message.id, message.woken)
        return self._next_in_line(message.id, 0) if isinstance(message, Due) and message.kind is Brake else message

    def _next_in_line(self, id: str, woken: int) -> Ticket | None:
        brake, settings, now = self._brake(id), self.settings(id) or Throttled(), self.step.now
        free_at = self._free_at(brake, settings) if brake.lines else None
        brake.wake_at = None if free_at is None else max(free_at, brake.paced_until)
        if brake.wake_at != now or woken >= MAX_WAKES_PER_BATCH:
            return None
        if not self.step.has_room:
            brake.wake_at = now + NO_ROOM_SECONDS
            return None
        tenant = next(iter(brake.lines))
        line = brake.lines.pop(tenant)
        ticket = self.step.get(Ticket, f"{line.id}.{line.first}")
        line.first += 1
        if line.first < line.end:
            brake.lines[tenant] = line
        self.step.send(self.step.service, Nudged(id, woken + 1))
        if ticket:  # If not, another replica has taken it, and this batch will be fenced off.
            self.step.delete(Ticket, ticket.id)
            self._turn = id, ticket.waiter
        return ticket

    def _free_at(self, brake: Brake, settings: Throttled) -> float | None:
        """When one more may go: now, later, or None for when something else has changed."""
        now = self.step.now
        if brake.shut or (settings.concurrency and brake.in_use >= settings.concurrency):
            return None
        at_rate = settings.rate and brake.started.total(now) >= settings.rate.count
        return max(
            brake.started.falls_at(now) if at_rate else now, brake.open_until if _is_open(brake, settings) else now
        )

    def _nudge(self, brake: Brake) -> None:
        if brake.lines:
            self.step.send(self.step.service, Nudged(brake.id))

    def _brake(self, id: str) -> Brake:
        return self.step.get(Brake, id) or self.step.add(Brake(id))


def _is_open(brake: Brake, settings: Throttled) -> bool:
    breaker = settings.circuit()
    return breaker is not None and brake.failures >= breaker.failures
