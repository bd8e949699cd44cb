"""The shell's SQL. Every write of a state is fenced: it fails unless the row is still as the batch read it."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import (
    CompoundSelect,
    Connection,
    Delete,
    Dialect,
    Insert,
    Integer,
    Select,
    Table,
    UpdateBase,
    bindparam,
    case,
    delete,
    literal_column,
    select,
    union_all,
)
from sqlalchemy.dialects import postgresql, sqlite

from checkrein.shell.batch import ABSENT, Batch, Row
from checkrein.shell.database import ConflictError, Database
from checkrein.shell.driver import among, execute, fetch
from checkrein.shell.recent import Recent
from checkrein.shell.state import Key, State
from checkrein.shell.step import decoder

MAX_CACHE_BYTES = 10 * 1024 * 1024
MAX_COMMON_ROWS = 32


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        # With other writers about, a remembered row could be stale and make a fresh message look like a duplicate.
        self._recent: Recent[Key, Row] = Recent(MAX_CACHE_BYTES if database.exclusive else 0)
        self.cached = self._recent.get
        self._common: dict[Key, None] = {}
        self._wanted: set[Key] = set()
        self._loading: asyncio.Task[dict[Key, Row]] | None = None

    async def decide(self, batch: Batch) -> None:
        """Give a batch the rows that it asks for, until it has decided all of its messages."""
        while missing := batch.advance():
            if not self.database.exclusive:  # Each step would stop again at these, and start over.
                missing |= self._common.keys() - batch.loaded.keys()
            batch.loaded |= await self.load(missing)

    async def load(self, keys: Collection[Key]) -> dict[Key, Row]:
        wanted = dict(_by_table(keys))
        tables = tuple(sorted(wanted, key=lambda table: table.name))
        ids = {table.name: wanted[table] for table in tables}
        found = await self.database.read(lambda connection: fetch(connection, _by_ids(tables, connection.dialect), ids))
        return dict.fromkeys(keys, ABSENT) | {(tables[n], id): Row(revision, body) for n, id, revision, body in found}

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
                execute(connection, _fenced_upsert(table, connection.dialect), sorted(states[table]))
            for table, rows in batch.appended.items():
                execute(connection, _insert_once(table, connection.dialect), rows)
            for statement, rows in batch.statements:
                execute(connection, statement, rows)
            for table, ids in _by_table(batch.deleted):
                fetch(connection, _delete_by_id(table, connection.dialect), {"ids": ids})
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
        self._keep_common(batch)
        for key, (_, body) in batch.changed.items():
            self._recent.put(key, Row(batch.loaded[key].revision + 1, body), len(body))
        for key in (*batch.deleted, *purged):
            self._recent.discard(key)

    def _keep_common(self, batch: Batch) -> None:
        """Rows that most steps read and few change would otherwise be the first that the cache forgets."""
        for key, row in batch.loaded.items():
            if key[0].info.get("common"):
                self._recent.put(key, row, len(row.body or b""))
                self._common[key] = None
        if len(self._common) > MAX_COMMON_ROWS:
            self._common.clear()

    async def get[S: State](self, kind: type[S], table: Table, id: str) -> S | None:
        row = self.cached((table, id)) or await self._load_with_others((table, id))
        return None if row.body is None else decoder(kind).decode(row.body)

    async def _load_with_others(self, key: Key) -> Row:
        """Requests that want a row at the same moment share one query, which starts after each of them has asked."""

        async def load_wanted() -> dict[Key, Row]:
            keys, self._wanted, self._loading = self._wanted, set(), None
            return await self.load(keys)

        self._wanted.add(key)
        self._loading = self._loading or asyncio.create_task(load_wanted())
        return (await asyncio.shield(self._loading))[key]

    async def rows(
        self, statement: Select[*tuple[Any, ...]], parameters: Mapping[str, Any] | None = None
    ) -> Sequence[Any]:
        return await self.database.read(lambda connection: connection.execute(statement, parameters).all())

    async def _fetch(self, statement: Select[*tuple[Any, ...]], /, **values: object) -> Sequence[Any]:
        """As `rows` and quicker, for a statement that is built once and needs no value converted."""
        return await self.database.read(lambda connection: fetch(connection, statement, values))

    async def survey(
        self, statement: Select[*tuple[Any, ...]], parameters: Mapping[str, Any] | None = None
    ) -> Sequence[Any]:
        """As `rows`, for a count or a sum over any number of rows."""
        return await self.database.survey(lambda connection: connection.execute(statement, parameters).all())

    async def page[S: State](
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
        rows = await self._fetch(statement, **given, after=after, limit=limit + 1)
        states = [decoder(kind).decode(body) for (body,) in rows[:limit]]
        return states, states[-1].id if len(rows) > limit else None

    async def owned(self, table: Table) -> Sequence[tuple[str, str]]:
        """The id and the owner of each state that has work under way."""
        return await self._fetch(_owned(table))

    async def due(self, table: Table, before: float, limit: int, since: float = -1e12) -> Sequence[tuple[str, float]]:
        return await self._fetch(_due(table), since=since, before=before, limit=limit)

    async def renew_lease(self, leases: Table, worker: str, *, now: float, until: float) -> set[str]:
        """Extend a worker's lease, drop those that ran out, and return the workers that hold one."""

        def statements(connection: Connection) -> set[str]:
            connection.execute(delete(leases).where((leases.c.worker == worker) | (leases.c.expires_at <= now)))
            connection.execute(leases.insert().values(worker=worker, expires_at=until))
            return set(connection.scalars(select(leases.c.worker)))

        return await self.database.write(statements)


def _purge(connection: Connection, table: Table, tenant: str, run_ids: list[str]) -> list[Key]:
    """Returns the states among the rows, which the cache must forget."""
    found = fetch(connection, _delete_by_run(table, connection.dialect), {"run_ids": run_ids, "tenant": tenant})
    return [(table, id) for (id,) in found]


@cache
def _delete_by_run(table: Table, dialect: Dialect) -> UpdateBase:
    statement = delete(table).where(among(table.c.run_id, "run_ids", dialect))
    if "id" not in table.c:
        return statement
    return statement.where(table.c.tenant == bindparam("tenant")).returning(table.c.id)


def _hold_unchanged(connection: Connection, batch: Batch) -> None:
    """Lock the rows that the batch relies on, so that whoever changes one commits either before it or after."""
    for table, ids in _by_table(batch.relied_on - batch.changed.keys()):
        for id, revision in fetch(connection, _revisions_locked(table, connection.dialect), {"ids": ids}):
            if revision != batch.loaded[table, id].revision:
                raise ConflictError(f"{table.name} has changed")


@cache
def _revisions_locked(table: Table, dialect: Dialect) -> Select[Any, Any]:
    return select(table.c.id, table.c.revision).where(among(table.c.id, "ids", dialect)).with_for_update(read=True)


def _by_table(keys: Iterable[Key]) -> Iterable[tuple[Table, list[str]]]:
    ids = defaultdict(list)
    for table, id in keys:
        ids[table].append(id)
    return ids.items()


@lru_cache(256)
def _by_ids(tables: tuple[Table, ...], dialect: Dialect) -> CompoundSelect[Any]:
    """Each row begins with the number of its table."""

    def part(number: int, table: Table) -> Select[Any, Any, Any, Any]:
        revision = table.c.get("revision", literal_column("1", Integer))
        found = select(literal_column(str(number), Integer), table.c.id, revision, table.c.body)
        return found.where(among(table.c.id, table.name, dialect))

    return union_all(*(part(number, table) for number, table in enumerate(tables)))


@cache
def _delete_by_id(table: Table, dialect: Dialect) -> Delete:
    return delete(table).where(among(table.c.id, "ids", dialect))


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
def _insert_once(table: Table, dialect: Dialect) -> Insert:
    return _insert(table, dialect).on_conflict_do_nothing().inline()


@cache
def _fenced_upsert(table: Table, dialect: Dialect) -> Insert:
    """A stale write sets the revision to NULL, which the table refuses."""
    insert = _insert(table, dialect)
    new = insert.excluded
    values: dict[str, Any] = {column.name: new[column.name] for column in table.c if not column.info.get("fixed")}
    values["revision"] = case((new.revision - table.c.revision == literal_column("1"), new.revision))
    del values["id"]
    return insert.on_conflict_do_update(index_elements=["id"], set_=values).inline()
