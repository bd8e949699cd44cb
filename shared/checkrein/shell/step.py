"""What a state machine sees, and all that it can do.

A step is pure. Time and ids are given to it, each state that it reads is a copy of its own, and whatever it asks
for happens only if its batch commits. So a step may be thrown away and run again, and often is.
"""

import random
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import msgspec
from sqlalchemy import Table, UpdateBase

from checkrein.messages import NO_RUN, Message, Recorded, Subject
from checkrein.redaction import Redactor
from checkrein.shell.state import Journal, Key, RunState, State
from checkrein.shell.tables import Tables

encode = msgspec.json.Encoder().encode


@cache
def decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


usual_redactor = cache(Redactor)


def first_id_at(prefix: str, time: float) -> str:
    return f"{prefix}_{max(0, int(time * 1e6)):013x}"


def time_of(id: str) -> float:
    """When `Step.new_id` made this id."""
    return int(id.partition("_")[2][:13], 16) / 1e6


class Due(Message):
    """The time that a state gave as `due_at` has come."""

    kind: type[State]
    id: str


class Orphaned(Message):
    """The work that `worker` was doing for a state will not be finished. It may have been done in part."""

    kind: type[State]
    id: str
    worker: str


class Gathered(Message):
    """All of a batch's messages of the kind that the service `gathers`, in their order."""

    messages: list[Any]


@dataclass(slots=True)
class Event:
    """Something for a public topic. `url` is where the API serves `data`."""

    topic: str
    type: str
    id: str
    url: str
    data: object
    subject: Subject | None = None


class Step:
    """`has_room` is false while this process is full or draining. Work must then wait, by `place_in_line`."""

    def __init__(
        self,
        tables: Tables,
        read: Callable[..., bytes | None],
        entropy: random.Random,
        *,
        now: float,
        worker: str,
        has_room: bool,
        is_draining: bool = False,
        is_retry: bool = False,
        redactor: Redactor | None = None,
    ) -> None:
        self._tables, self._read, self._entropy = tables, read, entropy
        self.now, self.worker, self.has_room = now, worker, has_room
        self.redactor = redactor or usual_redactor()
        self.is_draining, self._is_retry = is_draining, is_retry
        self.states: dict[Key, State] = {}
        self.relied_on: list[Key] = []
        self.deleted: list[Key] = []
        self.purged: list[tuple[Table, str, str]] = []
        self.rows: list[tuple[Table, tuple[Any, ...]]] = []
        self.statements: list[tuple[UpdateBase, list[tuple[Any, ...]]]] = []
        self.messages: list[tuple[str, Message]] = []
        self.events: list[Event] = []
        self.records: list[tuple[RunState, str, dict[str, Any]]] = []
        self.work: list[tuple[Key, object]] = []
        self.erases = False
        """Set it to have all that was deleted so far wiped from the database's files too."""

    @property
    def service(self) -> str:
        return self._tables.service

    def get[S: State](self, kind: type[S], id: str) -> S | None:
        """Read a state. Changes that are made to it are saved."""
        key = self._tables.of[kind], id
        if key not in self.states and (body := self._read(key)) is not None:
            self.states[key] = decoder(kind).decode(body)
        return cast("S | None", self.states.get(key))

    def prefetch(self, kind: type[State], ids: Iterable[str]) -> None:
        """Have these states loaded together, rather than each when it is first read."""
        self._read(*((self._tables.of[kind], id) for id in ids))

    def taken(self, table: Table, ids: Collection[str]) -> list[str]:
        """Those of these ids that have a row. A first try says none: if that is wrong, inserting one brings a retry."""
        if not self._is_retry:
            return []
        self._read(*((table, id) for id in ids))
        return [id for id in ids if self._read((table, id)) is not None]

    def add[S: State](self, state: S) -> S:
        """Create a state. If another process gets there first, the step is run again."""
        self.states[self._key(state)] = state
        return state

    def rely_on(self, state: State) -> None:
        """Commit only if nobody has changed this state meanwhile, although this step does not change it."""
        self.relied_on.append(self._key(state))

    def delete(self, kind: type[State], id: str) -> None:
        self.deleted.append((self._tables.of[kind], id))

    def purge(self, table: Table, tenant: str, run_id: str) -> None:
        """Delete all of a run's rows in a table, unread."""
        self.purged.append((table, tenant, run_id))

    def append(self, table: Table, *values: object) -> None:
        """Insert a row that never changes, unless it is there already."""
        self.rows.append((table, values))

    def execute(self, statement: UpdateBase, rows: list[tuple[Any, ...]]) -> None:
        """Run a statement for each row of values, given in the order of its parameters. It is compiled once."""
        self.statements.append((statement, rows))

    def send(self, service: str, message: Message) -> None:
        self.messages.append((service, message))

    def publish(self, event: Event) -> None:
        self.events.append(event)

    def start(self, state: State, work: object) -> None:
        """Have slow work done once the intent is committed. The state must name `self.worker` as its owner."""
        self.work.append((self._key(state), work))

    def record(self, state: RunState, type: str, /, **data: object) -> None:
        """Add to the run's audit record. Secrets and personal data are masked here, before they leave the service."""
        state.records += 1
        self.records.append((state, type, data))
        self._record(state.subject, state.stream(self.service), state.records, type, data, state.sensitive)

    def note(self, tenant: str, principal: str, type: str, /, **data: object) -> None:
        """Add something that belongs to no run to the tenant's audit record."""
        journal = self.get(Journal, tenant) or self.add(Journal(tenant))
        journal.records += 1
        subject = Subject(NO_RUN, tenant, principal, NO_RUN, self.new_trace_id())
        self._record(subject, self.service, journal.records, type, data, [])

    def new_id(self, prefix: str) -> str:
        """An id that sorts by time, which keeps lists in order and indexes compact."""
        return f"{first_id_at(prefix, self.now)}{self._entropy.getrandbits(60):015x}"

    def new_trace_id(self) -> str:
        return f"{self._entropy.getrandbits(128) or 1:032x}"

    def place_in_line(self) -> float:
        """The `due_at` of work that waits for room. It is negative: `Due` comes in turn, to a process that has room."""
        return self.now - 1e10

    def backoff(self, failures: int) -> float:
        """When to try again: from a quarter of a second, doubling up to 30, and spread so that runs do not bunch."""
        return self.now + min(30.0, 0.25 * 2.0 ** min(failures - 1, 10)) * self._entropy.uniform(1, 1.25)

    def _record(
        self, subject: Subject, stream: str, number: int, type: str, data: dict[str, Any], known: list[str]
    ) -> None:
        masked = msgspec.Raw(self.redactor.record(encode(data), known))
        principal = data.get("by") or data.get("approver")
        self.send("audit", Recorded(subject, stream, number, type, self.now, masked, principal))

    def _key(self, state: State) -> Key:
        return self._tables.of[type(state)], state.id
