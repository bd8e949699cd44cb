"""The executor's HTTP handlers: calls of unknown outcome, and stops."""

import logging
from functools import partial
from typing import Any

from checkrein.api import endpoints
from checkrein.api.breakers import Breakers
from checkrein.api.requests import CallFilter, Resolution, StopNote
from checkrein.api.routes import Handler, Request
from checkrein.config.schema import Config
from checkrein.errors import Refusal, suggest
from checkrein.resources import Page, Stop, UnknownCall, moment
from checkrein.shell.loop import Shell
from checkrein.values import to_json
from checkrein_executor import overview
from checkrein_executor.ledger import Ledger
from checkrein_executor.messages import Resolve
from checkrein_executor.stops import Switchboard, Switched
from checkrein_executor.tables import LEDGERS, SWITCHBOARDS, TABLES
from checkrein_executor.witness import Witness

log = logging.getLogger("checkrein")


def handlers(shell: Shell, config: Config, witness: Witness) -> dict[endpoints.Endpoint, Handler]:
    breakers = Breakers(shell, TABLES, config.tools)
    return {
        endpoints.LIST_CALLS: partial(list_calls, shell),
        endpoints.RESOLVE_CALL: partial(resolve_call, shell),
        endpoints.LIST_POLICIES: partial(overview.list_policies, config),
        endpoints.PREVIEW_ROLLBACK: partial(overview.preview_rollback, shell, config),
        endpoints.TREND_OF_REFUSALS: partial(overview.trend_of_refusals, shell),
        endpoints.LIST_TOOL_BREAKERS: breakers.list,
        endpoints.CLOSE_TOOL_BREAKER: breakers.close,
        endpoints.LIST_STOPS: partial(list_stops, shell, witness),
        endpoints.STOP: partial(switch_stop, shell, config, witness, on=True),
        endpoints.LIFT_STOP: partial(switch_stop, shell, config, witness, on=False),
    }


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


async def list_stops(shell: Shell, witness: Witness, request: Request[Any, Any]) -> Page[Stop]:
    board = await shell.store.get(Switchboard, SWITCHBOARDS, request.caller.tenant)
    return (board or Switchboard(request.caller.tenant)).public(witness.restored_at)


async def switch_stop(
    shell: Shell, config: Config, witness: Witness, request: Request[Any, StopNote | None], *, on: bool
) -> object:
    """A misspelt target would stop nothing, so it is refused. One that has left the config can still be lifted."""
    caller, target = request.caller, request.id
    known = {"all", *(f"tool:{name}" for name in config.tools), *(f"agent:{name}" for name in config.agents)}
    known |= {stop.target for stop in (await list_stops(shell, witness, request)).items}
    if target not in known:
        raise Refusal(422, "unknown_target", f"A stop is on all, tool:NAME or agent:NAME. {suggest(target, known)}")
    stops = await shell.ask("executor", Switched(caller, target, on, request.body.comment if request.body else None))
    log.warning(
        "%r of tenant %s has %s %s", caller.name, caller.tenant, "stopped" if on else "lifted the stop on", target
    )
    return stops
