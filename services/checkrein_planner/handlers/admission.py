"""What the routes that start a run have in common: its key, its place in the queue, and the wait for it."""

from functools import partial
from typing import Any

from checkrein.api.requests import RunWait
from checkrein.api.routes import Caller, Request
from checkrein.errors import Refusal, not_found
from checkrein.resources import Run
from checkrein.shell.loop import Shell
from checkrein.values import digest
from checkrein_planner.backlog import Backlog
from checkrein_planner.messages import Start
from checkrein_planner.state import BUSY_STATUSES, Intake, StoredRun
from checkrein_planner.tables import INTAKES, RUNS


def idempotency_key(request: Request[Any, Any]) -> str | None:
    if (header := request.headers.get("idempotency-key")) is None:
        return None
    if not (bare := header.removeprefix('"').removesuffix('"')):
        raise Refusal(400, "invalid_key", "The Idempotency-Key is empty. Give it a value, or leave it out.")
    return digest("key", request.caller.tenant, request.caller.name, bare)


async def is_retry(shell: Shell, start: Start) -> bool:
    return bool(start.key and await shell.store.get(Intake, INTAKES, start.key))


async def admit(shell: Shell, backlog: Backlog, start: Start) -> None:
    """Raises Refusal or UnavailableError, unless there is room for this run."""
    shell.require_health()
    # A retry must hear of the run that it started, however full the queue is by now.
    if await backlog.admit(start.caller.tenant) or await is_retry(shell, start):
        return
    raise Refusal(
        429, "queue_full", f"The tenant has {backlog.limit:,} runs queued, running or held. Try again shortly."
    )


async def visible_run(shell: Shell, caller: Caller, run_id: str) -> StoredRun:
    """Raises Refusal, the same for a run that does not exist and for one that the caller may not see."""
    run = await shell.store.get(StoredRun, RUNS, run_id)
    if run is None or not caller.sees(run.subject):
        raise not_found("run")
    return run


async def watch(shell: Shell, caller: Caller, run_id: str, query: RunWait) -> Run:
    look = partial(visible_run, shell, caller, run_id)
    busy = (*BUSY_STATUSES, "waiting") if query.until else BUSY_STATUSES
    run = await shell.watchers.wait(run_id, query.wait, look, lambda run: run.standing.status not in busy)
    return run.public()
