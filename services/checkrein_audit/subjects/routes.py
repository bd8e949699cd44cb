"""The HTTP handlers for pseudonyms and erasures. A value comes in a body, since addresses end up in proxies' logs."""

from functools import partial

from checkrein.api import endpoints
from checkrein.api.requests import ErasureWait, Paging, Value
from checkrein.api.routes import Handler, Request
from checkrein.errors import not_found
from checkrein.messages import Noted
from checkrein.resources import Page, Pseudonym, SubjectErasure
from checkrein.shell.loop import Shell
from checkrein_audit.subjects.machine import Requested
from checkrein_audit.subjects.state import StoredErasure
from checkrein_audit.tables import ERASURES


def handlers(shell: Shell) -> dict[endpoints.Endpoint, Handler]:
    return {
        endpoints.GET_PSEUDONYM: partial(get_pseudonym, shell),
        endpoints.START_ERASURE: lambda request: shell.ask("audit", Requested(request.caller, request.body)),
        endpoints.LIST_ERASURES: partial(list_erasures, shell),
        endpoints.GET_ERASURE: partial(get_erasure, shell),
    }


async def get_pseudonym(shell: Shell, request: Request[None, Value]) -> Pseudonym:
    """Whoever can ask this can test a guess at a mask, so each question is on the record."""
    caller, pseudonym = request.caller, shell.process.redactor.pseudonym(request.body.value)
    await shell.ask("audit", Noted(caller.tenant, caller.name, "audit.value_sought", {"pseudonym": pseudonym}))
    return Pseudonym(pseudonym)


async def list_erasures(shell: Shell, request: Request[Paging, None]) -> Page[SubjectErasure]:
    query, wanted = request.query, {"tenant": request.caller.tenant}
    found, rest = await shell.store.page(
        StoredErasure, ERASURES, wanted, limit=query.limit, after=query.after, newest=True
    )
    return Page([erasure.public() for erasure in found], rest)


async def get_erasure(shell: Shell, request: Request[ErasureWait, None]) -> SubjectErasure:
    async def look() -> SubjectErasure:
        erasure = await shell.store.get(StoredErasure, ERASURES, request.id)
        if erasure is None or erasure.tenant != request.caller.tenant:
            raise not_found("erasure")
        return erasure.public()

    return await shell.watchers.wait(request.id, request.query.wait, look, lambda erasure: not erasure.is_busy)
