"""The approval service as one person meets it: who they are, what waits for them, and how long decisions take."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select, tuple_

from checkrein.api.requests import InboxFilter, Periods
from checkrein.api.routes import Request
from checkrein.api.trends import trend
from checkrein.errors import Refusal
from checkrein.resources import Approval, Identity, Page, Period
from checkrein.shell.loop import Shell
from checkrein.shell.step import decoder
from checkrein_approval.state import StoredApproval
from checkrein_approval.tables import APPROVALS
from checkrein_approval.votes import awaits

MAX_LOOKED_AT = 2000

_CURSOR = re.compile(r"([0-9]+\.[0-9]+):(.+)")


async def identify(request: Request[Any, None]) -> Identity:
    return Identity(request.caller.name, request.caller.tenant, sorted(request.caller.roles))


async def list_inbox(shell: Shell, request: Request[InboxFilter, None]) -> Page[Approval]:
    """Soonest deadline first. Behind very many that wait for others, a page may be short and still have a `next`."""
    caller, query, column = request.caller, request.query, APPROVALS.c
    statement = select(column.open_until, column.id, column.body).where(column.tenant == caller.tenant)
    if query.run_id:  # With no range on the deadline, the database goes by the run's index.
        statement = statement.where(column.run_id == query.run_id, column.status == "pending")
    else:
        statement = statement.where(column.open_until > shell.process.clock())
    if "approver" not in caller.roles:
        statement = statement.where(column.requester == caller.name)
    if query.after and not _CURSOR.fullmatch(query.after):
        raise Refusal(422, "invalid_request", "query.after: Pass the `next` of the page before.")
    order, size = (column.open_until, column.id), max(200, query.limit + 1)
    found: list[Approval] = []
    after = query.after
    for _ in range(MAX_LOOKED_AT // size):
        cursor = _CURSOR.fullmatch(after or "")
        rest = statement.where(tuple_(*order) > (float(cursor[1]), cursor[2])) if cursor else statement
        rows = await shell.store.rows(rest.order_by(*order).limit(size))
        for open_until, id, body in rows:
            if awaits(approval := decoder(StoredApproval).decode(body), caller):
                if len(found) == query.limit:
                    return Page(found, after)
                found.append(approval.public())
            after = f"{open_until!r}:{id}"
        if len(rows) < size:
            return Page(found)
    return Page(found, after)


async def trend_of_approvals(shell: Shell, request: Request[Periods, None]) -> Page[Period]:
    """By when they were asked for: how many a person decided, and the seconds that those waited in all."""
    column = APPROVALS.c
    statement = select(func.count(column.waited), func.sum(column.waited))
    statement = statement.where(column.tenant == request.caller.tenant, column.waited.is_not(None))

    def figures(rows: Sequence[Any]) -> dict[str, float]:
        [(decided, seconds)] = rows
        return {"decided": decided, "seconds": seconds} if decided else {}

    return await trend(shell, request.query, "approval", statement, figures)
