"""Holds work until something changes: the one mechanism behind rates, concurrency limits, breakers and stops.

A brake is a state, so it holds across replicas and restarts. What it holds waits as a ticket in its tenant's line,
and costs nothing until its turn. The lines take turns, so that one tenant's flood does not delay another.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal

from msgspec import Struct, field

from checkrein.config.brakes import Breaker, Rate, Throttled
from checkrein.messages import Message
from checkrein.resources import Reason
from checkrein.shell.meters import Meter, Tally
from checkrein.shell.state import State
from checkrein.shell.step import Due, Step
from checkrein.shell.tables import Tables

MAX_WAKES_PER_BATCH = 200
NO_ROOM_SECONDS = 0.5
# A brake with a line looks at the config this often, in case a deploy has eased it.
RECHECK_SECONDS = 5
# A line is let through evenly, but may catch up on this much time, since timers are not exact.
CATCH_UP_SECONDS = 0.1


class Line(Struct):
    id: str
    first: int = 0
    end: int = 0


class Brake(State, omit_defaults=True):
    is_common = True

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


class Reclosed(Nudged, kw_only=True):
    """An operator has closed a breaker."""

    by: str


class Hold(Struct, frozen=True):
    """A waiter's place. A ticket that is not its latest is stale, and is passed over."""

    ticket: str
    reason: Reason


class Slot(Struct, frozen=True):
    """Leave from one brake to go ahead, given at `at`."""

    subject: str
    at: float
    is_place: bool = False
    """It counts against a concurrency limit."""


Slots = dict[str, Slot]


class _Terms(Struct):
    """A brake enforces one of these. Its id says which, and on what."""

    breaker: Breaker | None = None
    concurrency: int | None = None
    rate: Rate | None = None


@dataclass(slots=True)
class Brakes:
    """A service's brakes within one step. `settings` gives a subject's limits as the config now has them."""

    step: Step
    settings: Callable[[str], Throttled | None]
    _turn: tuple[str, str] | None = None

    def enter(
        self, subjects: Collection[str], slots: Slots, waiter: str, tenant: str, *, rated: bool = True
    ) -> Hold | None:
        """Add the slots that are still missing, or join the line for the first that is not to be had.

        All take their slots in one order, so that no two wait for each other. Each tenant has breakers of its own,
        since one tenant's calls may be what fails.
        """
        limits = [(subject, settings) for subject in sorted(subjects) if (settings := self.settings(subject))]
        wanted = [(f"breaker {tenant} {subject}", subject) for subject, each in limits if each.circuit()]
        wanted += [(f"concurrency - {subject}", subject) for subject, each in limits if each.concurrency]
        wanted += [(f"rate - {subject}", subject) for subject, each in limits if each.rate and rated]
        for id, subject in wanted:
            if id not in slots:
                brake, terms = self._brake(id), self._terms(id)
                has_turn = self._turn == (id, waiter)
                # Whoever has just been called from the line is still ahead, even of another call of the same run.
                is_behind = brake.lines or (self._turn and self._turn[0] == id)
                if not has_turn and (is_behind or self._free_at(brake, terms) != self.step.now):
                    return self.join(id, waiter, tenant, "breaker" if terms.breaker else "rate_limit")
                self._take(brake, terms, paced=has_turn)
                self._turn = None if has_turn else self._turn
                slots[id] = Slot(subject, self.step.now, is_place=bool(terms.concurrency))
        return None

    def leave(self, slots: Slots, *, keep: Collection[str] = (), unused: str | None = None) -> None:
        """Give up all slots but those for the subjects in `keep`. An `unused` subject's rate gets its share back."""
        for id in [id for id, slot in slots.items() if slot.subject not in keep]:
            slot = slots.pop(id)
            rate = self._terms(id).rate if slot.subject == unused else None
            if not (slot.is_place or rate):
                continue
            brake = self._brake(id)
            brake.in_use -= slot.is_place
            if rate and slot.at + rate.seconds > self.step.now:
                brake.started.add(Decimal(-1), at=slot.at, window=rate.seconds)
                brake.paced_until -= rate.seconds / rate.count
            self._nudge(brake)

    def start_late(self, subject: str) -> bool:
        """For work that starts some time after it entered. Uneven delays could otherwise bunch it beyond the rate."""
        id = f"rate - {subject}"
        if (rate := self._terms(id).rate) is None:
            return True
        starts = self._brake(id).delayed_starts
        starts.shorten(self.step.now, rate.seconds)
        if starts.total(self.step.now) >= rate.count:
            return False
        starts.add(Decimal(1), at=self.step.now, window=rate.seconds)
        return True

    def join(self, id: str, waiter: str, tenant: str, reason: Reason) -> Hold:
        brake = self._brake(id)
        line = brake.lines.setdefault(tenant, Line(self.step.new_id("line")))
        ticket = self.step.add(Ticket(f"{line.id}.{line.end}", waiter))
        line.end += 1
        self._nudge(brake)
        return Hold(ticket.id, reason)

    def note(self, subject: str, tenant: str, *, answered: bool) -> None:
        """Tell a breaker how an attempt went. A refusal is an answer too."""
        id = f"breaker {tenant} {subject}"
        if breaker := self._terms(id).breaker:
            brake = self._brake(id)
            was_open, brake.failures = brake.failures >= breaker.failures, 0 if answered else brake.failures + 1
            if brake.failures >= breaker.failures:
                brake.open_until = self.step.now + breaker.pause
            elif was_open:
                self._nudge(brake)

    def is_open(self, subject: str, tenant: str) -> bool:
        """Whether a breaker would hold an attempt now."""
        id = f"breaker {tenant} {subject}"
        terms = self._terms(id)
        return bool(terms.breaker) and self._free_at(self._brake(id), terms) != self.step.now

    def shut(self, id: str, shut: bool) -> None:
        brake = self._brake(id)
        brake.shut = shut
        self._nudge(brake)

    def resolve(self, message: Message) -> Message | Ticket | None:
        """A message about a brake becomes the ticket whose turn it is, if anyone's. Any other stays as it is.

        The ticket's holder should `enter` within this step, or the turn passes to the next.
        """
        if isinstance(message, Reclosed):
            self._brake(message.id).failures = 0
            _, tenant, subject = message.id.split(" ", 2)
            self.step.note(tenant, message.by, "breaker.closed", target=subject)
        if isinstance(message, Nudged):
            return self._next_in_line(message.id, message.woken)
        return self._next_in_line(message.id, 0) if isinstance(message, Due) and message.kind is Brake else message

    def _next_in_line(self, id: str, woken: int) -> Ticket | None:
        brake, now = self._brake(id), self.step.now
        free_at = max(self._free_at(brake, self._terms(id)), brake.paced_until)
        brake.wake_at = min(free_at, now + RECHECK_SECONDS) if brake.lines else None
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

    def _free_at(self, brake: Brake, terms: _Terms) -> float:
        """When one more may go. Times that were set under stricter terms are cut down to the present ones."""
        now = self.step.now
        if brake.shut or (terms.concurrency and brake.in_use >= terms.concurrency):
            return math.inf
        if terms.breaker and brake.failures >= terms.breaker.failures:
            brake.open_until = min(brake.open_until, now + terms.breaker.pause)
            return max(now, brake.open_until)
        if terms.rate is None:
            brake.paced_until = 0
            return now
        brake.paced_until = min(brake.paced_until, now + terms.rate.seconds / terms.rate.count)
        brake.started.shorten(now, terms.rate.seconds)
        return brake.started.falls_at(now) if brake.started.total(now) >= terms.rate.count else now

    def _take(self, brake: Brake, terms: _Terms, *, paced: bool) -> None:
        now = self.step.now
        brake.in_use += bool(terms.concurrency)
        if terms.breaker and brake.failures >= terms.breaker.failures:
            brake.open_until = now + terms.breaker.pause  # This one tests the water, and the rest wait for how it goes.
        if rate := terms.rate:
            brake.started.add(Decimal(1), at=now, window=rate.seconds)
            if paced:
                brake.paced_until = max(brake.paced_until, now - CATCH_UP_SECONDS) + rate.seconds / rate.count

    def _terms(self, id: str) -> _Terms:
        aspect, _, subject = id.split(" ", 2)
        settings = self.settings(subject)
        if settings is None or aspect == "stop":
            return _Terms()
        return (
            _Terms(breaker=settings.circuit()) if aspect == "breaker" else _Terms(**{aspect: getattr(settings, aspect)})
        )

    def _nudge(self, brake: Brake) -> None:
        if brake.lines:
            self.step.send(self.step.service, Nudged(brake.id))

    def _brake(self, id: str) -> Brake:
        return self.step.get(Brake, id) or self.step.add(Brake(id))


def add_brake_tables(tables: Tables) -> None:
    """For a service that holds work, and keeps budgets or caps."""
    tables.states(Brake, "brakes")
    tables.states(Ticket, "tickets")
    tables.states(Meter, "meters")
