"""GET /v1/runs/{id}/events. An open stream holds no more than its place in the run, and wakes when the run changes."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from functools import partial
from operator import ne

from msgspec import Raw
from sqlalchemy import select
from starlette.responses import Response

from checkrein.api.requests import EventsAfter
from checkrein.api.routes import Request
from checkrein.api.streams import Streamed
from checkrein.protocols import sse
from checkrein.resources import FINAL_STATUSES, RunEvent
from checkrein.shell.loop import Shell
from checkrein.shell.step import encode, usual_redactor
from checkrein.values import to_json
from checkrein_planner.handlers.admission import visible_run
from checkrein_planner.handlers.telling import Heard
from checkrein_planner.state import StoredRun, step_signal
from checkrein_planner.tables import RUNS, TRANSCRIPTS

KEEP_ALIVE_SECONDS = 10
# The caller's token is checked again when they reconnect. A reload may have revoked it, and so ends a stream too.
MAX_STREAM_SECONDS = 900
ENTRIES_PER_READ = 64


async def stream_events(shell: Shell, request: Request[EventsAfter, None]) -> Response:
    run = await visible_run(shell, request.caller, request.id)
    heard = Heard.up_to(request.headers.get("last-event-id") or request.query.after)
    if run.standing.status in FINAL_STATUSES and heard.is_up_with(run):
        return Response(status_code=204)  # This tells an EventSource to stop reconnecting.
    return Streamed(_frames(shell, run, heard), {"content-type": sse.MEDIA_TYPE})


async def _frames(shell: Shell, run: StoredRun | None, heard: Heard) -> AsyncGenerator[bytes]:
    clock = asyncio.get_running_loop().time
    end, services = clock() + MAX_STREAM_SECONDS, shell.process.services
    while run and shell.process.services is services:
        said = False
        async for event in _news(shell, run, heard):
            said = True
            yield sse.frame(event.id, event.type, encode(_masked(shell, run, event)))
        if run.standing.status in FINAL_STATUSES or shell.process.draining or clock() > end:
            return
        if not said:
            yield sse.KEEP_ALIVE
        look = partial(shell.store.get, StoredRun, RUNS, run.id)
        run = await shell.watchers.wait(step_signal(run.id), KEEP_ALIVE_SECONDS, look, partial(ne, run))


def _masked(shell: Shell, run: StoredRun, event: RunEvent) -> RunEvent:
    """Arguments and results show no more than the timeline does. Text is what the caller asked for, like `output`."""
    redactor = shell.process.redactor or usual_redactor()
    for call in event.calls:
        call.arguments = Raw(redactor.json(to_json(call.arguments).encode(), run.sensitive))
    if event.call:
        event.result = Raw(redactor.json(to_json(event.result).encode(), run.sensitive))
    return event


async def _news(shell: Shell, run: StoredRun, heard: Heard) -> AsyncIterator[RunEvent]:
    column = TRANSCRIPTS.c
    for first in range(max(heard.position, run.goal), run.entries, ENTRIES_PER_READ):
        end = min(first + ENTRIES_PER_READ, run.entries)
        wanted = select(column.position, column.body).where(
            column.run_id == run.id, column.position.between(first, end - 1)
        )
        for position, entry in await shell.store.rows(wanted.order_by(column.position)):
            for event in heard.of_entry(position, entry):
                yield event
        heard.position = end
    for event in heard.of_present(run):
        yield event
