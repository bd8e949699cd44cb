"""Finding, starting and steering runs."""

from typing import Any, get_args

from starlette.responses import Response

from checkrein.client import operations
from checkrein.errors import InvalidInputError, Refusal
from checkrein.resources import RunStatus, UndoStep
from checkrein.values import digest, parse_arguments
from checkrein_gateway.console.visit import Visit

RUNS_SHOWN = 30


async def show_list(visit: Visit) -> Response:
    if (words := visit.query.get("q", "")).startswith("run_") and words.isidentifier():
        return visit.redirect(f"/console/runs/{words}")
    wanted: dict[str, Any] = {name: visit.query.get(name) for name in ("status", "agent", "q", "after")}
    page = await visit.ask(operations.list_runs(**wanted, limit=RUNS_SHOWN))
    agents = await visit.ask(operations.agents())
    return visit.page("runs", runs=page.items, next=page.next, agents=agents.items, statuses=get_args(RunStatus))


async def show_form(visit: Visit, fault: str | None = None) -> Response:
    if not visit.has("requester"):
        raise Refusal(403, "forbidden", "This needs the role requester.")
    agents = [agent for agent in (await visit.ask(operations.agents())).items if agent.model]
    return visit.page("new_run", 422 if fault else 200, agents=agents, form=visit.form, fault=fault)


async def start(visit: Visit) -> Response:
    agent, task = visit.field("agent"), visit.field("input")
    try:
        context = parse_arguments(visit.field("context") or "{}")
        # Each page has a proof of its own, so a form that is sent twice starts one run.
        key = digest(visit.field("proof"), agent, task, context)
        run = await visit.ask(operations.start(agent, task, context=context, idempotency_key=key))
    except InvalidInputError as error:
        return await show_form(visit, f"The context was refused: {error}.")
    except Refusal as refusal:
        if refusal.status not in (422, 429):
            raise
        return await show_form(visit, refusal.detail)
    return visit.redirect(f"/console/runs/{run.id}")


async def continue_run(visit: Visit) -> Response:
    earlier, task = await visit.ask(operations.get_run(visit.id)), visit.field("input")
    key = digest(visit.field("proof"), earlier.id, task)
    run = await visit.ask(
        operations.start(earlier.agent, task, context=earlier.context, continues=earlier.id, idempotency_key=key)
    )
    return visit.redirect(f"/console/runs/{run.id}")


async def answer(visit: Visit) -> Response:
    await visit.ask(operations.answer(visit.id, visit.field("text"), question_id=visit.field("question")))
    return visit.back("answered")


async def cancel(visit: Visit) -> Response:
    await visit.ask(operations.cancel(visit.id))
    return visit.back("cancelling")


async def resume(visit: Visit) -> Response:
    await visit.ask(operations.resume(visit.id))
    return visit.back("resumed")


async def preview_rollback(visit: Visit) -> Response:
    run = await visit.ask(operations.get_run(visit.id))
    steps = (await visit.ask(operations.preview_rollback(run.id))).items
    return visit.page("rollback", run=run, steps=steps, seen=_fingerprint(steps))


async def roll_back(visit: Visit) -> Response:
    if visit.field("seen") != _fingerprint((await visit.ask(operations.preview_rollback(visit.id))).items):
        return visit.redirect(f"/console/runs/{visit.id}/rollback", "more_effects")
    run = await visit.ask(operations.rollback(visit.id))
    return visit.redirect(f"/console/runs/{run.id}", "rolling_back")


def _fingerprint(steps: list[UndoStep]) -> str:
    return digest([(step.call_id, step.undo) for step in steps])
