"""Counting rows for gauges. Each query reads an index over the rows that it counts, however many others are at rest."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Select, Table, func, select

from checkrein.shell.step import time_of

Rows = Callable[[Select[*tuple[Any, ...]]], Awaitable[Sequence[Any]]]


@cache
def by_status(table: Table, statuses: tuple[str, ...], *also: str) -> Select[*tuple[Any, ...]]:
    """Rows of status, the columns `also`, their count and their lowest id, over all tenants.

    The table's index begins with tenant and status, so the query hops along it from each tenant to the next.
    """
    tenant = table.c.tenant
    tenants = select(func.min(tenant).label("tenant")).cte(recursive=True)
    following = select(func.min(tenant)).where(tenant > tenants.c.tenant).scalar_subquery()
    tenants = tenants.union_all(select(following).where(tenants.c.tenant.is_not(None)))
    groups = [table.c[name] for name in ("status", *also)]
    wanted = tenant.in_(select(tenants.c.tenant)), table.c.status.in_(statuses)
    return select(*groups, func.count(), func.min(table.c.id)).where(*wanted).group_by(*groups)


def age_seconds(id: str | None, now: float) -> float:
    """How long ago a step made this id. Where there is none, nothing waits."""
    return max(0.0, now - time_of(id)) if id else 0.0
