"""Notices that the database has gone back in time.

Each attempt to change something has a mark. It is committed with the intent, and is in Kafka before the call leaves.
So a mark that Kafka has and the database lacks shows a restore that has forgotten an effect.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Raw
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, delete, func, select

from checkrein.errors import UnavailableError
from checkrein.messages import MARKS_TOPIC
from checkrein.shell.database import Database
from checkrein.shell.state import Letter
from checkrein.shell.step import Step, first_id_at, time_of
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tables import LINEAGE, MARKS

# A restore loses the latest commits, and marks are published very nearly in the order of their commits.
LATEST_MARKS = 1000
# A mark is dropped once there is one so much newer. That is more than the clocks of replicas should differ.
KEEP_MARKS_SECONDS = 600

_PRUNE = delete(MARKS).where(MARKS.c.id < bindparam("before"))

_UNWITNESSED = Outcome("retry", "The call could not start, because Kafka or the database is away.", "unreachable")
_OVERTAKEN = Outcome("unknown", "The database was restored as the call was about to start.", "interrupted")

log = logging.getLogger("checkrein")


class Broker(Protocol):
    async def publish(self, letters: list[Letter]) -> None: ...

    async def tail(self, topic: str, count: int) -> Sequence[bytes]: ...


class Witness:
    """Without a broker it knows only of a restore that has been declared. `restored_at` is 0 if there was none."""

    def __init__(self, database: Database | None = None, broker: Broker | None = None) -> None:
        self.restored_at = 0.0
        self._database, self._broker, self._name = database, broker, ""
        self._checked, self._checking = -1, asyncio.Lock()

    def mark(self, step: Step, attempt: Attempt) -> Attempt:
        if self._broker is None:
            return attempt
        step.append(MARKS, mark := step.new_id("mark"))
        if mark.endswith("00"):  # One in 256, so that it costs the others nothing.
            step.execute(_PRUNE, [(first_id_at("mark", step.now - KEEP_MARKS_SECONDS),)])
        return replace(attempt, mark=mark, restored_at=self.restored_at)

    async def objection(self, attempt: Attempt, seconds: float) -> Outcome | None:
        """Publish an attempt's mark. Returns why the attempt must not be made, if it must not."""
        if attempt.mark is None:
            return None
        try:
            async with asyncio.timeout(seconds):
                await self.check()
                await self._publish(attempt.mark)
        except UnavailableError, TimeoutError:
            return _UNWITNESSED
        return _OVERTAKEN if attempt.restored_at != self.restored_at else None

    async def check(self) -> None:
        """Compare Kafka with the database, unless that has stayed in reach since last time. Raises UnavailableError."""
        assert self._database
        async with self._checking:
            if (interruptions := self._database.interruptions) == self._checked:
                return
            if (lineage := await self._database.read(_lineage)).is_backup:
                await self._database.write(declare_restore)
                lineage = await self._database.read(_lineage)
            self._name, restored_at = lineage.name, lineage.restored_at
            if self._broker:
                records = await self._broker.tail(MARKS_TOPIC, LATEST_MARKS)
                if not records:
                    if lineage.witnessed:  # Kafka has lost its marks, so nobody can tell.
                        await self._database.write(declare_restore)
                    await self._publish("")
                pairs = (record.decode(errors="replace").partition(" ") for record in records)
                marks = {mark for name, _, mark in pairs if name == self._name and mark}
                restored_at = await self._database.write(lambda connection: _compare(connection, marks))
            self._learn(restored_at)
            self._checked = interruptions

    async def catch_up(self) -> None:
        """Learn of a restore that another replica has declared. Raises UnavailableError."""
        if self._database and not self._database.exclusive:
            self._learn((await self._database.read(_lineage)).restored_at)

    def _learn(self, restored_at: float) -> None:
        if restored_at > self.restored_at:
            log.warning("this database was restored from a backup. `checkrein stops` shows if calls are held for it")
            self.restored_at = restored_at

    async def _publish(self, mark: str) -> None:
        assert self._broker
        await self._broker.publish([Letter(MARKS_TOPIC, self._name, {}, Raw(f"{self._name} {mark}"))])


def declare_backup(connection: Connection) -> None:
    """The first executor to use this copy declares the restore."""
    connection.execute(LINEAGE.update().values(is_backup=True))


def declare_restore(connection: Connection) -> None:
    restored_at = max(time.time(), _lineage(connection).restored_at + 1)  # The last one's clock may have been ahead.
    connection.execute(LINEAGE.update().values(restored_at=restored_at, is_backup=False))


def _lineage(connection: Connection) -> Any:
    return connection.execute(select(LINEAGE)).one()


def _compare(connection: Connection, marks: set[str]) -> float:
    """Declare a restore if any of these marks is missing, and enter them, so that it is declared once."""
    connection.execute(LINEAGE.update().values(witnessed=True))  # This also keeps replicas in line.
    missing = marks.difference(connection.scalars(select(MARKS.c.id).where(MARKS.c.id.in_(marks))))
    oldest, newest = connection.execute(select(func.min(MARKS.c.id), func.max(MARKS.c.id))).one()
    pruned_below = min(oldest, first_id_at("mark", time_of(newest) - KEEP_MARKS_SECONDS + 1)) if newest else ""
    if lost := {mark for mark in missing if mark >= pruned_below}:
        connection.execute(MARKS.insert(), [{"id": mark} for mark in lost])
        declare_restore(connection)
    return float(_lineage(connection).restored_at)
