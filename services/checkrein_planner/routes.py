"""The planner's HTTP handlers: start, read and steer runs."""

from functools import partial
from typing import Any

from checkrein.api import endpoints
from checkrein.api.breakers import Breakers
from checkrein.api.requests import NewRun, Resumption, RunFilter, RunWait
from checkrein.api.routes import Handler, Request
from checkrein.config.schema import Config
from checkrein.errors import Refusal, suggest
from checkrein.resources import Page, Run
from checkrein.shell.loop import Shell
from checkrein.traces import span_id_in, trace_id_in
from checkrein.values import digest
from checkrein_planner import canary_routes, conversations
from checkrein_planner.abilities.memory import Forget
from checkrein_planner.admission import admit, idempotency_key, is_retry, watch
from checkrein_planner.backlog import Backlog
from checkrein_planner.direct_routes import call_tool, get_tools
from checkrein_planner.events.routes import stream_events
from checkrein_planner.fleet import add_up_usage, steer_runs
from checkrein_planner.memory_routes import list_notes
from checkrein_planner.messages import Answer, Cancel, Resume, Start
from checkrein_planner.overview import list_agents, search_runs, trend_of_runs
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import RUNS, TABLES


def handlers(shell: Shell, config: Config) -> dict[endpoints.Endpoint, Handler]:
    backlog = Backlog(shell.store, config.max_queued_runs)
    breakers = Breakers(shell, TABLES, config.models, "model:")
    return {
        **canary_routes.handlers(shell, config),
        endpoints.START_RUN: partial(start_run, shell, config, backlog),
        endpoints.GET_TOOLS: partial(get_tools, config),
        endpoints.CALL_TOOL: partial(call_tool, shell, config, backlog),
        endpoints.GET_RUN: partial(get_run, shell),
        endpoints.GET_EVENTS: partial(stream_events, shell),
        endpoints.LIST_RUNS: partial(list_runs, shell),
        endpoints.CANCEL_RUN: lambda request: shell.ask("planner", Cancel(request.id, request.caller, rollback=False)),
        endpoints.ROLL_BACK_RUN: lambda request: shell.ask(
            "planner", Cancel(request.id, request.caller, rollback=True)
        ),
        endpoints.RESUME_RUN: partial(resume_run, shell),
        endpoints.ANSWER: lambda request: shell.ask(
            "planner", Answer(request.id, request.caller, request.body.text, request.body.question_id)
        ),
        endpoints.LIST_NOTES: partial(list_notes, shell, config),
        endpoints.DELETE_NOTE: lambda request: shell.ask("planner", Forget(request.id, request.caller)),
        endpoints.STEER_RUNS: partial(steer_runs, shell),
        endpoints.LIST_AGENTS: partial(list_agents, config),
        endpoints.TREND_OF_RUNS: partial(trend_of_runs, shell),
        endpoints.LIST_MODEL_BREAKERS: breakers.list,
        endpoints.CLOSE_MODEL_BREAKER: breakers.close,
        endpoints.GET_USAGE: partial(add_up_usage, shell),
    }


async def start_run(shell: Shell, config: Config, backlog: Backlog, request: Request[RunWait, NewRun]) -> Run:
    caller, new = request.caller, request.body
    if new.agent not in config.agents:
        raise Refusal(422, "unknown_agent", f'There is no agent "{new.agent}". {suggest(new.agent, config.agents)}')
    if config.agents[new.agent].instructions is None:
        raise Refusal(422, "direct_only", f'"{new.agent}" has no instructions. Call its tools at /mcp or /v1/calls.')
    key, parent = idempotency_key(request), request.headers.get("traceparent")
    asked = key and digest(new.agent, new.input, new.context, new.continues)
    start = Start(caller, new.agent, new.input, new.context, trace_id_in(parent), key, asked, stream=new.stream)
    start.parent_span = span_id_in(parent)
    if new.continues and not await is_retry(shell, start):  # Since the first try, the earlier run may have changed.
        await conversations.take_up(shell.store, start, new.continues)
    await admit(shell, backlog, start)
    run: Run = await shell.ask("planner", start)
    return await watch(shell, caller, run.id, request.query) if request.query.wait else run


async def get_run(shell: Shell, request: Request[RunWait, None]) -> Run:
    return await watch(shell, request.caller, request.id, request.query)


async def list_runs(shell: Shell, request: Request[RunFilter, None]) -> Page[Run]:
    caller, query = request.caller, request.query
    wanted = {
        "tenant": caller.tenant,
        "requester": query.requester if caller.oversees() else caller.name,
        "status": query.status,
        "reason": query.reason,
        "agent": query.agent,
        "cause": query.cause_id and digest(query.cause_id),
    }
    if query.requester not in (None, wanted["requester"]):
        return Page([])
    if query.q:
        return await search_runs(shell, wanted, query)
    runs, rest = await shell.store.page(StoredRun, RUNS, wanted, limit=query.limit, after=query.after, newest=True)
    return Page([run.public() for run in runs], rest)


async def resume_run(shell: Shell, request: Request[Any, Resumption]) -> object:
    limits = request.body.limits.model_dump(exclude_unset=True) if request.body.limits else {}
    return await shell.ask("planner", Resume(request.id, request.caller, limits))
