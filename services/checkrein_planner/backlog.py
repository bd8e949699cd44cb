"""How many of a tenant's runs are queued, running or held. It is counted now and then, so intake shares no hot row."""

import asyncio
from collections import Counter

from sqlalchemy import ColumnElement, func, select

from checkrein.shell.store import Store
from checkrein_planner.state import BUSY_STATUSES
from checkrein_planner.tables import RUNS

RECOUNT_SECONDS = 0.25

_UNFINISHED = RUNS.c.status.in_(BUSY_STATUSES), RUNS.c.reason.in_(("stopped", "breaker"))


class Backlog:
    def __init__(self, store: Store, limit: int) -> None:
        self._store, self.limit = store, limit
        self._runs: Counter[str] = Counter()
        self._counted_at: dict[str, float] = {}

    async def is_full(self, tenant: str) -> bool:
        now = asyncio.get_running_loop().time()
        if now >= self._counted_at.get(tenant, float("-inf")) + RECOUNT_SECONDS:
            self._counted_at[tenant] = now
            counts = [await self._count(tenant, unfinished) for unfinished in _UNFINISHED]
            self._runs[tenant] = sum(counts)
        return self._runs[tenant] >= self.limit

    async def admit(self, tenant: str) -> bool:
        if await self.is_full(tenant):
            return False
        self._runs[tenant] += 1
        return True

    async def _count(self, tenant: str, condition: ColumnElement[bool]) -> int:
        found = select(RUNS.c.id).where(RUNS.c.tenant == tenant, condition).limit(self.limit).subquery()
        [(count,)] = await self._store.rows(select(func.count()).select_from(found))
        return int(count)
