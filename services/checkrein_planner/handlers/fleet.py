"""HTTP handlers over many runs at once. They go a page at a time, so that other requests get their turn."""

import asyncio
from itertools import batched
from typing import Any

from sqlalchemy import select

from checkrein.api.requests import Bulk, UsageFilter
from checkrein.api.routes import Request
from checkrein.errors import Refusal
from checkrein.messages import Noted
from checkrein.resources import BulkResult, Page, Usage, UsageTotal
from checkrein.shell.loop import Shell
from checkrein.shell.step import first_id_at
from checkrein_planner.messages import Cancel, Resume
from checkrein_planner.state import OPEN_STATUSES
from checkrein_planner.tables import RUNS

MAX_BULK_RUNS = 10_000
RUNS_SHOWN = 100
STEERED_AT_ONCE = 500
SUMMED_AT_ONCE = 2000

_STEERABLE = {"cancel": OPEN_STATUSES, "resume": ("needs_attention",)}


async def steer_runs(shell: Shell, request: Request[Any, Bulk]) -> BulkResult:
    caller, bulk, column = request.caller, request.body, RUNS.c
    wanted = {
        "tenant": caller.tenant,
        **bulk.model_dump(include={"status", "reason", "agent", "requester"}, exclude_none=True),
    }
    statement = select(column.id).filter_by(**wanted).where(column.status.in_(_STEERABLE[bulk.action]))
    if bulk.through:
        statement = statement.where(column.id <= bulk.through)
    found = [id for (id,) in await shell.store.rows(statement.order_by(column.id).limit(MAX_BULK_RUNS + 1))]
    ids, changed = found[:MAX_BULK_RUNS], 0
    limits = bulk.limits.model_dump(exclude_unset=True) if bulk.limits else {}

    async def steer(run_id: str) -> bool:
        message = Cancel(run_id, caller, rollback=False) if bulk.action == "cancel" else Resume(run_id, caller, limits)
        try:
            await shell.ask("planner", message)
        except Refusal:
            return False
        return True

    if not bulk.preview:  # Each run that it changes then says so in its own record.
        asked = bulk.model_dump(mode="json", exclude={"preview"}, exclude_unset=True) | {"matched": len(ids)}
        await shell.ask("planner", Noted(caller.tenant, caller.name, "runs.steered", asked))
    for some in () if bulk.preview else batched(ids, STEERED_AT_ONCE, strict=False):
        changed += sum(await asyncio.gather(*map(steer, some)))
    return BulkResult(len(ids), changed, ids[:RUNS_SHOWN], ids[-1] if ids else None, more=len(found) > len(ids))


async def add_up_usage(shell: Shell, request: Request[UsageFilter, None]) -> Page[UsageTotal]:
    """A run counts whole, at the time when it started."""
    caller, query, column = request.caller, request.query, RUNS.c
    name = {"agent": column.agent, "principal": column.requester, "tenant": column.tenant}[query.by]
    statement = select(column.id, name, *column["rounds", "calls", "tokens", "seconds", "cost"])
    statement = statement.where(column.tenant == caller.tenant).order_by(column.id).limit(SUMMED_AT_ONCE)
    if not caller.oversees():
        statement = statement.where(column.requester == caller.name)
    totals: dict[str, UsageTotal] = {}
    after = first_id_at("run", shell.process.clock() - query.since)
    while rows := await shell.store.rows(statement.where(column.id > after)):
        for _, owner, rounds, calls, tokens, seconds, cost in rows:
            total = totals.get(owner) or totals.setdefault(owner, UsageTotal(owner, 0, Usage()))
            total.runs += 1
            usage = total.usage
            usage.rounds, usage.calls, usage.tokens = (
                usage.rounds + int(rounds),
                usage.calls + int(calls),
                usage.tokens + int(tokens),
            )
            usage.seconds, usage.cost = usage.seconds + seconds, usage.cost + cost
        after = rows[-1][0]
        await asyncio.sleep(0)
    return Page([totals[owner] for owner in sorted(totals)])
