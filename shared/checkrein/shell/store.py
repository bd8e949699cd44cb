"""The shell's SQL. Every write of a state is fenced: it fails unless the row is still as the batch read it."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Delete,
    Dialect,
    Integer,
    Select,
    Table,
    Text,
    UpdateBase,
    any_,
    bindparam,
    case,
    delete,
    literal_column,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from checkrein.shell.batch import ABSENT, Batch, Row
from checkrein.shell.database import ConflictError, Database
from checkrein.shell.recent import Recent
from checkrein.shell.state import Key, State
from checkrein.shell.step import decoder

MAX_CACHE_BYTES = 10 * 1024 * 1024
MAX_IDS_PER_QUERY = 10_000

S = TypeVar("S", bound=State)


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        # With other writers about, a remembered row could be stale and make a fresh message look like a duplicate.
        self._recent: Recent[Key, Row] = Recent(MAX_CACHE_BYTES if database.exclusive else 0)
        self.cached = self._recent.get
        self._wanted: set[Key] = set()
        self._fetch: asyncio.Task[dict[Key, Row]] | None = None

    async def load(self, keys: Collection[Key]) -> dict[Key, Row]:
        def query(connection: Connection) -> dict[Key, Row]:
            rows = dict.fromkeys(keys, ABSENT)
            for table, ids in _by_table(keys):
                for start in range(0, len(ids), MAX_IDS_PER_QUERY):
                    some = {"ids": ids[start : start + MAX_IDS_PER_QUERY]}
                    for id, revision, body in connection.execute(_by_id(table, connection.dialect), some).all():
                        rows[table, id] = Row(revision, body)
            return rows

        return await self.database.read(query)

    async def commit(self, batch: Batch) -> None:
        """Write all of a batch or nothing, each table once. Raises ConflictError if it decided on a stale row."""
        states: defaultdict[Table, list[tuple[Any, ...]]] = defaultdict(list)
        for key, (state, body) in batch.changed.items():
            revision = batch.loaded[key].revision + 1
            states[key[0]].append((state.id, revision, state.owner(), state.due_at(), *state.columns(), body))

        def statements(connection: Connection) -> list[Key]:
            if not self.database.exclusive:
                _hold_unchanged(connection, batch)
            # Every process takes its locks in one order, so none deadlocks.
            for table in sorted(states, key=lambda table: table.name):
                connection.exec_driver_sql(_fenced_upsert(table, connection.dialect), sorted(states[table]))
            for table, rows in batch.appended.items():
                connection.exec_driver_sql(_insert_once(table, connection.dialect), rows)
            for statement, rows in batch.statements:
                connection.exec_driver_sql(_compiled(statement, connection.dialect), rows)
            for table, ids in _by_table(batch.deleted):
                connection.execute(_delete_by_id(table, connection.dialect), {"ids": ids})
            return [
                key for (table, tenant), ids in batch.purged.items() for key in _purge(connection, table, tenant, ids)
            ]

        if batch.erases:
            self.database.scrub()
        purged = []
        if states or batch.appended or batch.statements or batch.deleted or batch.purged:
            try:
                purged = await self.database.write(statements)
            except BaseException:
                self._recent.clear()
                raise
        for key, (_, body) in batch.changed.items():
            self._recent.put(key, Row(batch.loaded[key].revision + 1, body), len(body))
        for key in (*batch.deleted, *purged):
            self._recent.discard(key)

    async def get(self, kind: type[S], table: Table, id: str) -> S | None:
        row = self.cached((table, id)) or await self._load_with_others((table, id))
        return None if row.body is None else decoder(kind).decode(row.body)

    async def _load_with_others(self, key: Key) -> Row:
        """Requests that want a row at the same moment share one query, which starts after each of them has asked."""

        async def fetch() -> dict[Key, Row]:
            keys, self._wanted, self._fetch = self._wanted, set(), None
            return await self.load(keys)

        self._wanted.add(key)
        self._fetch = self._fetch or asyncio.create_task(fetch())
        return (await asyncio.shield(self._fetch))[key]

    async def rows(
        self, statement: Select[*tuple[Any, ...]], parameters: Mapping[str, Any] | None = None
    ) -> Sequence[Any]:
        return await self.database.read(lambda connection: connection.execute(statement, parameters).all())

    async def survey(
        self, statement: Select[*tuple[Any, ...]], parameters: Mapping[str, Any] | None = None
    ) -> Sequence[Any]:
        """As `rows`, for a count or a sum over any number of rows."""
        return await self.database.survey(lambda connection: connection.execute(statement, parameters).all())

    async def page(
        self,
        kind: type[S],
        table: Table,
        wanted: Mapping[str, object],
        *,
        limit: int,
        after: str | None,
        newest: bool = False,
    ) -> tuple[list[S], str | None]:
        """Up to `limit` states in order of id, and the cursor for the rest. A wanted value of None matches any."""
        given = {name: value for name, value in wanted.items() if value is not None}
        statement = _page(table, tuple(given), newest=newest, continued=bool(after))
        rows = await self.rows(statement, {**given, "after": after, "limit": limit + 1})
        states = [decoder(kind).decode(body) for (body,) in rows[:limit]]
        return states, states[-1].id if len(rows) > limit else None

    async def owned(self, table: Table) -> Sequence[tuple[str, str]]:
        """The id and the owner of each state that has work under way."""
        return await self.rows(_owned(table))

    async def due(self, table: Table, before: float, limit: int, since: float = -1e12) -> Sequence[tuple[str, float]]:
        return await self.rows(_due(table), {"since": since, "before": before, "limit": limit})

    async def renew_lease(self, leases: Table, worker: str, *, now: float, until: float) -> set[str]:
        """Extend a worker's lease, drop those that ran out, and return the workers that hold one."""

        def statements(connection: Connection) -> set[str]:
            connection.execute(delete(leases).where((leases.c.worker == worker) | (leases.c.expires_at <= now)))
            connection.execute(leases.insert().values(worker=worker, expires_at=until))
            return set(connection.scalars(select(leases.c.worker)))

        return await self.database.write(statements)


def _purge(connection: Connection, table: Table, tenant: str, run_ids: list[str]) -> list[Key]:
    """Returns the states among the rows, which the cache must forget."""
    statement = delete(table).where(table.c.run_id.in_(run_ids))
    if "id" not in table.c:
        connection.execute(statement)
        return []
    return [(table, id) for id in connection.scalars(statement.where(table.c.tenant == tenant).returning(table.c.id))]


def _hold_unchanged(connection: Connection, batch: Batch) -> None:
    """Lock the rows that the batch relies on, so that whoever changes one commits either before it or after."""
    for table, ids in _by_table(batch.relied_on - batch.changed.keys()):
        for id, revision, _ in connection.execute(_by_id_locked(table, connection.dialect), {"ids": ids}).all():
            if revision != batch.loaded[table, id].revision:
                raise ConflictError(f"{table.name} has changed")


@cache
def _by_id_locked(table: Table, dialect: Dialect) -> Select[Any, Any, Any]:
    return _by_id(table, dialect).with_for_update(read=True)


def _by_table(keys: Iterable[Key]) -> Iterable[tuple[Table, list[str]]]:
    ids = defaultdict(list)
    for table, id in keys:
        ids[table].append(id)
    return ids.items()


@cache
def _by_id(table: Table, dialect: Dialect) -> Select[Any, Any, Any]:
    revision = table.c.get("revision", literal_column("1", Integer))
    return select(table.c.id, revision, table.c.body).where(_has_id(table, dialect))


@cache
def _delete_by_id(table: Table, dialect: Dialect) -> Delete:
    return delete(table).where(_has_id(table, dialect))


def _has_id(table: Table, dialect: Dialect) -> ColumnElement[bool]:
    """PostgreSQL gets the ids as one array, or it would prepare a statement for each number of them."""
    if dialect.name == "postgresql":
        return table.c.id == any_(bindparam("ids", type_=postgresql.ARRAY(Text)))
    return table.c.id.in_(bindparam("ids", expanding=True))


@cache
def _page(table: Table, columns: tuple[str, ...], *, newest: bool, continued: bool) -> Select[Any]:
    id, after = table.c.id, bindparam("after", type_=table.c.id.type)
    statement = select(table.c.body).where(*(table.c[name] == bindparam(name) for name in columns))
    if continued:
        statement = statement.where(id < after if newest else id > after)
    return statement.order_by(id.desc() if newest else id).limit(bindparam("limit"))


@cache
def _owned(table: Table) -> Select[Any, Any]:
    return select(table.c.id, table.c.owner).where(table.c.owner.is_not(None))


@cache
def _due(table: Table) -> Select[Any, Any]:
    due_at = table.c.due_at
    is_due = due_at.between(bindparam("since"), bindparam("before"))
    return select(table.c.id, due_at).where(is_due).order_by(due_at).limit(bindparam("limit"))


def _insert(table: Table, dialect: Dialect) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect.name == "sqlite" else postgresql.insert(table)


@cache
def _compiled(statement: UpdateBase, dialect: Dialect) -> str:
    return str(statement.compile(dialect=dialect))


@cache
def _insert_once(table: Table, dialect: Dialect) -> str:
    return str(_insert(table, dialect).on_conflict_do_nothing().inline().compile(dialect=dialect))


@cache
def _fenced_upsert(table: Table, dialect: Dialect) -> str:
    """Compiled once and run on plain tuples. A stale write sets the revision to NULL, which the table refuses."""
    insert = _insert(table, dialect)
    new = insert.excluded
    values: dict[str, Any] = {column.name: new[column.name] for column in table.c if not column.info.get("fixed")}
    values["revision"] = case((new.revision - table.c.revision == literal_column("1"), new.revision))
    del values["id"]
    return str(insert.on_conflict_do_update(index_elements=["id"], set_=values).inline().compile(dialect=dialect))
