"""The handlers that list, set and lift stops."""

import logging
from typing import Any

from checkrein.api.requests import StopNote
from checkrein.api.routes import Request
from checkrein.config.schema import Config
from checkrein.errors import Refusal, suggest
from checkrein.resources import Page, Stop
from checkrein.shell.loop import Shell
from checkrein_executor.checks.stops import Switchboard, Switched
from checkrein_executor.tables import SWITCHBOARDS
from checkrein_executor.witness import Witness

log = logging.getLogger("checkrein")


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
