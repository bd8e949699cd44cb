"""One in-memory SQLite database that every simulated process shares, and each process's faulty line to it."""

import asyncio
from functools import cache
from sqlite3 import IntegrityError

from sqlalchemy import create_engine

from checkrein.errors import UnavailableError
from checkrein.shell.database import ConflictError, Database
from checkrein.shell.step import decoder
from checkrein.shell.store import Store
from checkrein.shell.tables import PAYLOADS
from checkrein_approval.service import Approvals
from checkrein_audit.service import Audit
from checkrein_executor.messages import Attempt
from checkrein_executor.service import Executor
from checkrein_planner.service import Planner
from tests.simulation.workload import PlannedStop

SERVICE_TABLES = [service.tables for service in (Planner, Executor, Approvals, Audit)]
TABLES = [PAYLOADS, *(table for tables in SERVICE_TABLES for table in tables.metadata.tables.values())]
STATE_TABLES = {kind: table for tables in SERVICE_TABLES for kind, table in tables.of.items()}


@cache
def _connection():
    connection = create_engine("sqlite://", connect_args={"isolation_level": None}).connect()
    for table in TABLES:
        table.create(connection)
    return connection


class Disk:
    """What has been committed. It starts empty, and no crash takes anything from it."""

    def __init__(self):
        self.connection = _connection()
        self.sql = self.connection.connection.driver_connection.execute
        self.away_until = 0
        for table in TABLES:
            self.sql(f"DELETE FROM {table.name}")

    def transact(self, statements):
        self.sql("BEGIN")
        try:
            result = statements(self.connection)
        except BaseException:
            self.sql("ROLLBACK")
            raise
        self.sql("COMMIT")
        return result

    def get(self, kind, id):
        row = self.sql(f"SELECT body FROM {STATE_TABLES[kind].name} WHERE id = ?", (id,)).fetchone()
        return row and decoder(kind).decode(row[0])

    def all(self, kind, table=None):
        rows = self.sql(f"SELECT body FROM {(STATE_TABLES[kind] if table is None else table).name}")
        return [decoder(kind).decode(body) for (body,) in rows]

    def unfinished(self):
        """The rows that have an owner or a deadline. Letters in an outbox are among them."""
        for table in TABLES:
            if "owner" in table.c:
                for (id,) in self.sql(f"SELECT id FROM {table.name} WHERE owner NOT NULL OR due_at NOT NULL"):
                    yield f"{table.name} {id}"


class Line(Database):
    """`batch` is what the next write commits. A write without one renews a lease."""

    def __init__(self, world, process, *, exclusive):
        self._world, self._process, self.exclusive = world, process, exclusive
        self.batch = None

    async def read(self, query):
        self._require_database()
        rows = query(self._world.disk.connection)
        await self._travel()
        return rows

    async def write(self, statements):
        world, process, batch = self._world, self._process, self.batch
        if batch is None:
            await self._travel()
            self._require_database()
            return world.disk.transact(statements)
        await asyncio.sleep(world.faults.delay() / 5 if world.faults.strikes("slow database", process) else 0.002)
        await self._risk_stop([work for *_, work in batch.work if isinstance(work, Attempt)])
        await process.risk("before a commit")
        self._require_database()
        if world.faults.strikes("commit fails", process):
            raise UnavailableError("the connection broke before the commit")
        try:
            result = world.disk.transact(statements)
        except IntegrityError as error:
            world.story.reached["the fence refuses a stale write"] += 1
            world.story.tell(f"{process} is refused by the fence")
            raise ConflictError(str(error)) from None
        except ConflictError:
            world.story.reached["a switch of stops refuses a stale intent"] += 1
            world.story.tell(f"{process} is refused, since the stops have changed")
            raise
        world.witness(process, [state for state, _ in batch.changed.values()], [work for *_, work in batch.work])
        await process.risk("after a commit")
        if world.faults.strikes("commit succeeds but is reported as failed", process):
            raise UnavailableError("the connection broke after the commit")
        return result

    async def close(self):
        pass

    async def _risk_stop(self, attempts):
        """A stop that comes at a random time seldom falls between the deciding of an intent and its commit."""
        world = self._world
        if attempts and world.faults.strikes("a stop overtakes an intent", attempts[0].call_id):
            world.spawn(world.people.stop(PlannedStop(f"tool:{attempts[0].tool}", delay=0)))
            await asyncio.sleep(0.02)

    async def _travel(self):
        """What was read from a database server can be stale by the time that it is used."""
        if not self.exclusive:
            await asyncio.sleep(0.0003)
            await self._process.risk_freeze("between queries")

    def _require_database(self):
        if self._world.loop.time() < self._world.disk.away_until:
            raise UnavailableError("the database is away")


class WatchedStore(Store):
    """The real store, which also shows its line the batch that it commits."""

    async def commit(self, batch):
        self.database.batch = batch
        try:
            await super().commit(batch)
        finally:
            self.database.batch = None
