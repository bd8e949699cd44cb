"""The audit service's HTTP handlers: timelines and dead letters."""

import re
from functools import partial
from typing import Any

from msgspec import json
from sqlalchemy import select, tuple_

from checkrein.api import endpoints
from checkrein.api.requests import DeadLetterFilter, Paging
from checkrein.api.routes import Handler, Request
from checkrein.errors import Refusal, not_found
from checkrein.messages import Recorded
from checkrein.resources import AuditRecord, DeadLetter, Page, moment
from checkrein.shell.loop import Shell
from checkrein.shell.step import decoder
from checkrein_audit.dead_letters import Redrive, StoredDeadLetter
from checkrein_audit.tables import DEAD_LETTERS, RECORDS

_RUN_ID = re.compile(r"run_[0-9a-f]{28}")
_CURSOR = re.compile(r"([0-9]+\.[0-9]+):(\w+):([0-9]{1,9})")


def handlers(shell: Shell) -> dict[endpoints.Endpoint, Handler]:
    return {
        endpoints.GET_TIMELINE: partial(get_timeline, shell),
        endpoints.LIST_DEAD_LETTERS: partial(list_dead_letters, shell),
        endpoints.GET_DEAD_LETTER: partial(get_dead_letter, shell),
        endpoints.REDRIVE: lambda request: shell.ask("audit", Redrive(request.id, request.caller)),
    }


async def get_timeline(shell: Shell, request: Request[Paging, None]) -> Page[AuditRecord]:
    """A run whose first record is still on its way has an empty timeline."""
    query, order = request.query, (RECORDS.c.time, RECORDS.c.stream, RECORDS.c.number)
    statement = select(RECORDS.c.body).where(RECORDS.c.run_id == request.id).order_by(*order).limit(query.limit + 1)
    if query.after:
        if not (cursor := _CURSOR.fullmatch(query.after)):
            raise Refusal(422, "invalid_request", "query.after: Pass the `next` of the page before.")
        statement = statement.where(tuple_(*order) > (float(cursor[1]), cursor[2], int(cursor[3])))
    found: list[Recorded] = [decoder(Recorded).decode(body) for (body,) in await shell.store.rows(statement)]
    if not _RUN_ID.fullmatch(request.id) or not all(request.caller.sees(each.subject) for each in found):
        raise not_found("run")
    page = found[: query.limit]
    rest = f"{page[-1].time!r}:{page[-1].stream}:{page[-1].number}" if len(found) > query.limit else None
    return Page([_public(each) for each in page], rest)


async def list_dead_letters(shell: Shell, request: Request[DeadLetterFilter, None]) -> Page[DeadLetter]:
    query = request.query
    wanted = {"tenant": request.caller.tenant, "status": query.status}
    letters, rest = await shell.store.page(
        StoredDeadLetter, DEAD_LETTERS, wanted, limit=query.limit, after=query.after, newest=True
    )
    return Page([letter.public() for letter in letters], rest)


async def get_dead_letter(shell: Shell, request: Request[Any, None]) -> DeadLetter:
    letter = await shell.store.get(StoredDeadLetter, DEAD_LETTERS, request.id)
    if letter is None or letter.refused.tenant != request.caller.tenant:
        raise not_found("dead letter")
    return letter.public(with_content=True)


def _public(recorded: Recorded) -> AuditRecord:
    return AuditRecord(
        id=f"{recorded.subject.run_id}:{recorded.stream}:{recorded.number}",
        run_id=recorded.subject.run_id,
        trace_id=recorded.subject.trace_id,
        stream=recorded.stream,
        number=recorded.number,
        type=recorded.type,
        time=moment(recorded.time),
        data=json.decode(recorded.data),
    )
