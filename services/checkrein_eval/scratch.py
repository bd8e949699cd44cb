"""A store in memory, and a shell for it whose time passes only when it is told to.

Work is done one piece at a time and ids come from a fixed seed, so the same answers always give the same run.
"""

import random
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache

from sqlalchemy import Connection, NullPool, create_engine

from checkrein.messages import Message
from checkrein.redaction import Redactor
from checkrein.shell.batch import Batch, Process
from checkrein.shell.database import Database
from checkrein.shell.service import Service
from checkrein.shell.state import Key, State
from checkrein.shell.step import Due
from checkrein.shell.store import Store
from checkrein.shell.tables import PAYLOADS, Tables

STEP_SECONDS = 1e-5
LATENESS = 0.05


_ENGINE = create_engine(
    "sqlite://",
    poolclass=NullPool,
    creator=lambda: sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False),
)


class Scratch(Database):
    exclusive = True

    def __init__(self, *tables: Tables) -> None:
        self._connection = _ENGINE.connect()
        _driver(self._connection).deserialize(_empty(tables))

    async def read[T](self, query: Callable[[Connection], T]) -> T:
        return query(self._connection)

    async def write[T](self, statements: Callable[[Connection], T]) -> T:
        return statements(self._connection)

    async def close(self) -> None:
        self.discard()

    def discard(self) -> None:
        self._connection.close()


@cache
def _empty(tables: tuple[Tables, ...]) -> bytes:
    with closing(_ENGINE.connect()) as connection:
        for metadata in (PAYLOADS.metadata, *(each.metadata for each in tables)):
            metadata.create_all(connection, checkfirst=False)
        return _driver(connection).serialize()


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


class _Unmasked(Redactor):
    """A case's data is made up or masked already, and expectations are about the arguments as they are."""

    def record(self, data: bytes, known: list[str]) -> bytes:
        return data


_UNMASKED = _Unmasked()


class Stepper:
    """`on_commit` is shown each state that has changed."""

    def __init__(
        self, services: Iterable[Service], store: Store, now: float, on_commit: Callable[[State], None]
    ) -> None:
        self.now, self._store, self._on_commit = now, store, on_commit
        self._process = Process({each.name: each for each in services}, "scratch", self._tick, random.Random(0), False)
        self._process.redactor = _UNMASKED
        self._service_of = {
            table: each.name for each in self._process.services.values() for table in each.tables.of.values()
        }
        self._last_worked = now
        self._work: deque[tuple[Service, Key, object]] = deque()
        self._deadlines: dict[Key, tuple[float, type[State]]] = {}

    async def ask(self, service: str, message: Message) -> object:
        """Decide and commit, and return the state machine's answer. The work that it asks for is left to `work`."""
        batch = Batch(self._process, [(service, message)], self._store.cached)
        await self._store.decide(batch)
        await self._store.commit(batch)
        for key, (state, _) in batch.changed.items():
            self._deadlines.pop(key, None)
            if (due_at := state.due_at()) is not None and key not in batch.deleted:
                self._deadlines[key] = due_at, type(state)
            self._on_commit(state)
        self._work += batch.work
        return batch.answers[0]

    async def work(self) -> None:
        """Return once there is none left."""
        while self._work:
            (service, _, work), self._last_worked = self._work.popleft(), self.now
            async for outcome in service.perform(work):
                await self.ask(service.name, outcome)

    async def skip_ahead(self) -> bool:
        """Let the time pass until the next deadline, and say whether there was one."""
        if not self._deadlines:
            return False
        table, id = key = min(self._deadlines, key=lambda key: self._deadlines[key][0])
        due_at, kind = self._deadlines.pop(key)
        # A brake looks again every few seconds. Being a little late, and ever more so, gets through a day of that.
        self.now = max(due_at, self.now + LATENESS * (self.now - self._last_worked))
        await self.ask(self._service_of[table], Due(kind, id))
        return True

    def _tick(self) -> float:
        self.now += STEP_SECONDS
        return self.now
