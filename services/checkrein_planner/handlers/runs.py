"""The handlers that start, read and steer runs."""

from typing import Any

from checkrein.api import requests
from checkrein.api.requests import NewRun, Resumption, RunFilter, RunWait
from checkrein.api.routes import Request
from checkrein.config.schema import Config
from checkrein.errors import Refusal, suggest
from checkrein.resources import Page, Run
from checkrein.shell.loop import Shell
from checkrein.traces import span_id_in, trace_id_in
from checkrein.values import digest
from checkrein_planner.backlog import Backlog
from checkrein_planner.handlers import conversations
from checkrein_planner.handlers.admission import admit, idempotency_key, is_retry, watch
from checkrein_planner.handlers.overview import search_runs
from checkrein_planner.messages import Answer, Cancel, Resume, Start
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import RUNS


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


async def halt_run(shell: Shell, request: Request[Any, None], *, rollback: bool) -> object:
    return await shell.ask("planner", Cancel(request.id, request.caller, rollback))


async def answer_question(shell: Shell, request: Request[Any, requests.Answer]) -> object:
    return await shell.ask("planner", Answer(request.id, request.caller, request.body.text, request.body.question_id))
