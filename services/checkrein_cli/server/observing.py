"""Joins telemetry to the parts of one process."""

from contextlib import AsyncExitStack
from functools import partial

from starlette.routing import Route

from checkrein.api.endpoints import CALL_TOOL, START_RUN
from checkrein.telemetry import commits
from checkrein.telemetry.requests import counted, traced
from checkrein.telemetry.scraping import Scrapes
from checkrein.telemetry.tracing import open_tracers
from checkrein_cli.server.assembly import Assembly


def observe(assembly: Assembly, names: list[str], cleanup: AsyncExitStack) -> Route:
    """Have commits and requests counted, logged and traced, and return the route of the metrics. Raises ConfigError."""
    tracers, views = open_tracers(names, cleanup), assembly.views
    if assembly.shell:
        assembly.shell.after_commit.append(partial(commits.observe, tracers))
    if tracers and "planner" in assembly.upstreams:
        views |= {each: traced(each, views[each], tracers["gateway"]) for each in (START_RUN, CALL_TOOL)}
    views |= {each: counted(each, view) for each, view in views.items()}
    scrapes = Scrapes(names, assembly.shell, assembly.require_health, assembly.kafka.lag if assembly.kafka else None)
    return Route("/metrics", scrapes.answer)
