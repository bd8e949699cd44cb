"""The handlers for calls of unknown outcome."""

from typing import Any

from checkrein.api.requests import CallFilter, Resolution
from checkrein.api.routes import Request
from checkrein.resources import Page, UnknownCall, moment
from checkrein.shell.loop import Shell
from checkrein.values import to_json
from checkrein_executor.ledger import Ledger
from checkrein_executor.messages import Resolve
from checkrein_executor.tables import LEDGERS


async def list_calls(shell: Shell, request: Request[CallFilter, None]) -> Page[UnknownCall]:
    wanted, query = {"unknown_in": request.caller.tenant}, request.query
    ledgers, rest = await shell.store.page(Ledger, LEDGERS, wanted, limit=query.limit, after=query.after)
    calls = [
        UnknownCall(
            id=call.id,
            run_id=ledger.id,
            tool=call.tool,
            arguments=call.arguments,
            idempotency_key=call.id,
            sent_at=moment(call.sent_at),
            deadline=moment(call.deadline),
            error=call.error,
        )
        for ledger in ledgers
        if (call := ledger.unknown_call())
    ]
    return Page(calls, rest)


async def resolve_call(shell: Shell, request: Request[Any, Resolution]) -> object:
    body = request.body
    return await shell.ask("executor", Resolve(request.id, request.caller, body.outcome, to_json(body.result)))
