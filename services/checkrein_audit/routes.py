"""The audit service's HTTP handlers: timelines, search, export and dead letters."""

import re
from functools import partial
from typing import Any, cast

from msgspec import Raw

from checkrein.api import endpoints
from checkrein.api.requests import DeadLetterFilter, ExportChoice, Paging, RecordFilter, RecordSearch
from checkrein.api.routes import Handler, Request
from checkrein.api.streams import Streamed
from checkrein.audit.lines import envelope_of
from checkrein.audit.signatures import Notary
from checkrein.errors import not_found
from checkrein.resources import DeadLetter, Page
from checkrein.shell.loop import Shell
from checkrein_audit import export, reading
from checkrein_audit.dead_letters import Redrive, StoredDeadLetter
from checkrein_audit.service import Audit
from checkrein_audit.subjects import routes as subject_routes
from checkrein_audit.tables import DEAD_LETTERS

_RUN_ID = re.compile(r"run_[0-9a-f]{28}")
_FORMATS = {"jsonl": (export.as_json_lines, "application/jsonl"), "csv": (export.as_csv, "text/csv; charset=utf-8")}


def handlers(shell: Shell) -> dict[endpoints.Endpoint, Handler]:
    return subject_routes.handlers(shell) | {
        endpoints.GET_TIMELINE: partial(get_timeline, shell),
        endpoints.SEARCH_RECORDS: partial(search_records, shell),
        endpoints.EXPORT_RECORDS: partial(export_records, shell),
        endpoints.GET_CHAIN: lambda request: export.current_checkpoint(shell, _notary(shell), request.caller.tenant),
        endpoints.LIST_DEAD_LETTERS: partial(list_dead_letters, shell),
        endpoints.GET_DEAD_LETTER: partial(get_dead_letter, shell),
        endpoints.REDRIVE: lambda request: shell.ask("audit", Redrive(request.id, request.caller)),
    }


async def get_timeline(shell: Shell, request: Request[Paging, None]) -> Page[Raw]:
    """A run whose first record is still on its way has an empty timeline."""
    caller = request.caller
    lines, rest = await reading.timeline(shell.store, request.id, request.query.limit, request.query.after)
    is_seen = all(
        each.tenant == caller.tenant and (each.requester == caller.name or caller.oversees())
        for each in map(envelope_of, lines)
    )
    if not (_RUN_ID.fullmatch(request.id) and is_seen):
        raise not_found("run")
    return Page([Raw(line) for line in lines], rest)


async def search_records(shell: Shell, request: Request[RecordSearch, None]) -> Page[Raw]:
    query, tenant = request.query, request.caller.tenant
    lines, rest = await reading.search(shell.store, tenant, query, query.limit, query.after, newest=True)
    return Page([Raw(line) for line in lines], rest)


async def export_records(shell: Shell, request: Request[ExportChoice, None]) -> Streamed:
    query, tenant, notary = request.query, request.caller.tenant, _notary(shell)
    checkpoint = await export.current_checkpoint(shell, notary, tenant)
    if query.format == "jsonl" and query.model_fields_set.isdisjoint(RecordFilter.model_fields):
        pages = export.whole(shell, notary, checkpoint)
    else:
        pages = export.matching(shell.store, tenant, query)
    write, media_type = _FORMATS[query.format]
    disposition = f'attachment; filename="audit-{checkpoint.time:%Y%m%dT%H%M%SZ}.{query.format}"'
    return Streamed(write(pages), {"content-type": media_type, "content-disposition": disposition})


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


def _notary(shell: Shell) -> Notary:
    return cast("Audit", shell.process.services["audit"]).notary
