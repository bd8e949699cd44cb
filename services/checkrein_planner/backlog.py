"""How many of a tenant's runs are queued or running. It is counted now and then, so that intake shares no hot row."""

import asyncio
from collections import Counter

from sqlalchemy import func, select

from checkrein.shell.store import Store
from checkrein_planner.tables import RUNS

RECOUNT_SECONDS = 0.25


class Backlog:
    def __init__(self, store: Store, limit: int) -> None:
        self._store, self.limit = store, limit
        self._runs: Counter[str] = Counter()
        self._counted_at: dict[str, float] = {}

    async def is_full(self, tenant: str) -> bool:
        now = asyncio.get_running_loop().time()
        if now >= self._counted_at.get(tenant, float("-inf")) + RECOUNT_SECONDS:
            self._counted_at[tenant] = now
            at_work = select(RUNS.c.id).where(RUNS.c.tenant == tenant, RUNS.c.status.in_(("queued", "running")))
            [(self._runs[tenant],)] = await self._store.rows(
                select(func.count()).select_from(at_work.limit(self.limit).subquery())
            )
        return self._runs[tenant] >= self.limit

    async def admit(self, tenant: str) -> bool:
        if await self.is_full(tenant):
            return False
        self._runs[tenant] += 1
        return True
