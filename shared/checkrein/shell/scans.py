"""Walks through whole tables, for retention and erasure. Each query is small, so that runs get their turn."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from sqlalchemy import ColumnElement, Table, func, select, tuple_

from checkrein.shell.step import first_id_at
from checkrein.shell.store import Store

AGED_AT_ONCE = 200
MAX_PAUSE_SECONDS = 60
SCANNED_AT_ONCE = 500
SCANNED_AT_ONCE_BYTES = 2 * 1024 * 1024


class Ageing:
    """Finds rows by the time in their ids, which costs no column and no index. A new limit holds at once."""

    def __init__(self, store: Store, table: Table, prefix: str, seconds: float, wanted: ColumnElement[bool]) -> None:
        self._store, self._id, self._prefix, self._seconds, self._wanted = store, table.c.id, prefix, seconds, wanted
        self._after, self._next_at = prefix, 0.0

    async def older(self, now: float) -> list[str]:
        """The next ids that are older than the limit. After the last come none for a while, and then the first."""
        if now < self._next_at:
            return []
        is_old = self._id > self._after, self._id < first_id_at(self._prefix, now - self._seconds)
        rows = await self._store.rows(
            select(self._id).where(*is_old, self._wanted).order_by(self._id).limit(AGED_AT_ONCE)
        )
        if len(rows) == AGED_AT_ONCE:
            self._after = rows[-1][0]
        else:
            self._after, self._next_at = self._prefix, now + min(MAX_PAUSE_SECONDS, self._seconds / 10)
        return [id for (id,) in rows]


async def scan(store: Store, table: Table, tenant: str, *within: ColumnElement[bool]) -> AsyncIterator[Any]:
    """Each row of a tenant, or of all if the table does not say whose. Raises UnavailableError."""
    keys, place = table.primary_key.columns.values(), tuple_(*table.primary_key.columns)
    # Compared as an expression, so that no planner prefers an index that begins with the tenant.
    ours = [table.c.tenant + "" == tenant] if "tenant" in table.c else []
    rest = within
    while sizes := await store.rows(
        select(func.length(table.c.body), *keys).where(*rest).order_by(*keys).limit(SCANNED_AT_ONCE)
    ):
        room = SCANNED_AT_ONCE_BYTES
        for size, *key in sizes:
            last = tuple(key)
            if (room := room - size) < 0:
                break
        for row in await store.rows(select(table).where(*rest, place <= last, *ours)):
            yield row
        rest = *within, place > last
        await asyncio.sleep(0)
