"""The planner from above: its agents, a search through its runs, and their figures over time."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from sqlalchemy import func, select

from checkrein.api.requests import Periods, RunFilter
from checkrein.api.routes import Request
from checkrein.api.trends import trend
from checkrein.config.schema import Config
from checkrein.resources import AgentProfile, Page, Period, Run, RunStatus
from checkrein.shell.loop import Shell
from checkrein.shell.step import decoder
from checkrein_planner.state import StoredRun, searchable
from checkrein_planner.tables import RUNS

SEARCHED_AT_ONCE = 10_000
MAX_SEARCHED = 200_000


async def list_agents(config: Config, request: Request[Any, None]) -> Page[AgentProfile]:
    caller = request.caller
    return Page(
        [
            AgentProfile(
                name=name,
                model=None if agent.instructions is None else agent.model,
                direct=bool(agent.direct),
                tools=[tool for tool in agent.tools if caller.oversees() or config.tools[tool].is_for(caller.roles)],
                limits=dict(vars(agent.limits)),
            )
            for name, agent in config.agents.items()
        ]
    )


async def search_runs(shell: Shell, wanted: Mapping[str, object], query: RunFilter) -> Page[Run]:
    """Runs that hold each word of `q`. It goes a stretch at a time, and a short page may still have a `next`."""
    column, given = RUNS.c, {name: value for name, value in wanted.items() if value is not None}
    has_words = [column.words.contains(word, autoescape=True) for word in searchable(query.q or "").split()]
    ids: list[str] = []
    after = query.after
    for _ in range(MAX_SEARCHED // SEARCHED_AT_ONCE):
        rest = select(column.id).filter_by(**given).order_by(column.id.desc())
        rest = rest.where(column.id < after) if after else rest
        last = await shell.store.rows(rest.offset(SEARCHED_AT_ONCE - 1).limit(1))
        after = last[0][0] if last else None
        stretch = rest.where(column.id >= (after or ""), *has_words).limit(query.limit + 1 - len(ids))
        ids += [id for (id,) in await shell.store.rows(stretch)]
        if len(ids) > query.limit:
            ids, after = ids[:-1], ids[-2]
            break
        if after is None:
            break
        await asyncio.sleep(0)
    rows = await shell.store.rows(select(column.body).where(column.id.in_(ids)).order_by(column.id.desc()))
    return Page([decoder(StoredRun).decode(body).public() for (body,) in rows], after)


async def trend_of_runs(shell: Shell, request: Request[Periods, None]) -> Page[Period]:
    """By when they started: how many have each status now, and the tokens and cost of all."""
    column = RUNS.c
    statement = select(column.status, func.count(), func.sum(column.tokens), func.sum(column.cost))
    statement = statement.where(column.tenant == request.caller.tenant, column.status.in_(get_args(RunStatus)))

    def figures(rows: Sequence[Any]) -> dict[str, float]:
        spent = {"tokens": sum(row[2] for row in rows), "cost": sum(row[3] for row in rows)}
        return {status: count for status, count, *_ in rows} | spent if rows else {}

    return await trend(shell, request.query, "run", statement.group_by(column.status), figures)
