"""The tenant from above: its figures, its switches and its policy."""

import asyncio

from starlette.responses import Response

from checkrein.client import operations
from checkrein_gateway.console.charts import Chart, bars
from checkrein_gateway.console.visit import Visit

# Each range is so many periods of such a length.
RANGES = {"day": (24, "1h"), "week": (28, "6h"), "month": (30, "1d")}

_RUN_GROUPS = {
    "good": ("completed",),
    "busy": ("queued", "running", "waiting"),
    "quiet": ("cancelled", "rolled_back"),
    "bad": ("failed", "needs_attention"),
}


async def show(visit: Visit) -> Response:
    chosen = visit.query["range"] if visit.query.get("range") in RANGES else "day"
    count, step = RANGES[chosen]
    trends = operations.trend_of_runs, operations.trend_of_refusals, operations.trend_of_approvals
    runs, refusals, approvals = await asyncio.gather(*(visit.ask_if_up(of(step=step, count=count)) for of in trends))
    stops, tools, models, agents, policies = await asyncio.gather(
        visit.ask_if_up(operations.stops()),
        visit.ask_if_up(operations.tool_breakers()),
        visit.ask_if_up(operations.model_breakers()),
        visit.ask_if_up(operations.agents()),
        visit.ask_if_up(operations.policies()),
    )
    charts: dict[str, Chart] = {}
    if runs:
        charts["runs"] = bars(runs.items, _by_group)
        charts["cost"] = bars(runs.items, lambda figures: {"accent": figures.get("cost", 0)})
        charts["tokens"] = bars(runs.items, lambda figures: {"accent": figures.get("tokens", 0)})
    if refusals:
        charts["refusals"] = bars(refusals.items, lambda figures: {"bad": figures.get("refused", 0)})
    decided = 0.0
    if approvals:
        decided, seconds = (
            sum(each.figures.get(name, 0) for each in approvals.items) for name in ("decided", "seconds")
        )
        charts["wait"] = bars(
            approvals.items, lambda figures: {"warn": figures.get("seconds", 0) / figures.get("decided", 1)}
        )
        charts["wait"].total = seconds / (decided or 1)
    return visit.page(
        "overview",
        ranges=list(RANGES),
        chosen=chosen,
        charts=charts,
        decided=decided,
        stops=stops,
        breakers={"tool": tools, "model": models},
        targets={"agent": agents, "tool": policies},
    )


async def switch_stop(visit: Visit) -> Response:
    if visit.field("action") == "lift":
        await visit.ask(operations.lift_stop(visit.field("target")))
        return visit.back("lifted")
    await visit.ask(operations.stop(visit.field("target"), comment=visit.field("comment") or None))
    return visit.back("stopped")


async def close_breaker(visit: Visit) -> Response:
    close = operations.close_model_breaker if visit.field("kind") == "model" else operations.close_tool_breaker
    await visit.ask(close(visit.field("name")))
    return visit.back("reclosed")


async def show_policy(visit: Visit) -> Response:
    agents, tools = await asyncio.gather(visit.ask(operations.agents()), visit.ask(operations.policies()))
    canaries = await visit.ask(operations.canaries())
    return visit.page("policy", canaries=canaries.items, agents=agents.items, tools=tools.items)


def _by_group(figures: dict[str, float]) -> dict[str, float]:
    return {group: sum(figures.get(status, 0) for status in statuses) for group, statuses in _RUN_GROUPS.items()}
