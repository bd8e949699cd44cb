"""A tenant's breakers over HTTP. The executor serves those of tools, and the planner those of models."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from checkrein.api.routes import Request
from checkrein.config.brakes import Guarded
from checkrein.errors import Refusal, suggest
from checkrein.resources import BreakerState, Page
from checkrein.shell.brakes import Brake, Reclosed
from checkrein.shell.loop import Shell
from checkrein.shell.step import decoder
from checkrein.shell.tables import Tables


@dataclass(frozen=True)
class Breakers:
    """The brakes know each of `guarded` by `prefix` and its name."""

    shell: Shell
    tables: Tables
    guarded: Mapping[str, Guarded]
    prefix: str = ""

    async def list(self, request: Request[Any, Any]) -> Page[BreakerState]:
        table, found = self.tables.of[Brake], []
        keys = {name: (table, self._id(request, name)) for name in self.guarded}
        rows = await self.shell.store.load(keys.values())
        for name, key in keys.items():
            breaker, body = self.guarded[name].circuit(), rows[key].body
            if breaker and body and (brake := decoder(Brake).decode(body)).failures:
                held = sum(line.end - line.first for line in brake.lines.values())
                found.append(BreakerState(name, brake.failures >= breaker.failures, brake.failures, held))
        return Page(found)

    async def close(self, request: Request[Any, Any]) -> Page[BreakerState]:
        caller, name = request.caller, request.id
        if name not in self.guarded:
            raise Refusal(422, "unknown_target", f'There is no breaker "{name}". {suggest(name, self.guarded)}')
        with suppress(Refusal):  # The answer is about the next run in line, and there may be none.
            await self.shell.ask(self.tables.service, Reclosed(self._id(request, name), by=caller.name))
        return await self.list(request)

    def _id(self, request: Request[Any, Any], name: str) -> str:
        return f"breaker {request.caller.tenant} {self.prefix}{name}"
