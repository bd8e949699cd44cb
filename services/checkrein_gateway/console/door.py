"""The routes `/` and `/console`. Only a server that somebody visits loads the pages behind them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from checkrein.config.schema import Config
from checkrein.protocols.outbound import Outbound


@dataclass(frozen=True)
class Site:
    """`config` gives the one that is in force. The console reads its sections `console` and `oidc`."""

    config: Callable[[], Config]
    outbound: Outbound


class _Door:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._app is None:
            self._app = (await asyncio.to_thread(import_module, "checkrein_gateway.console.app")).build(self._site)
        await self._app(scope, receive, send)


def add_console(app: Starlette, site: Site) -> None:
    door = _Door(site)
    app.router.routes += [Route(path, door, methods=["GET", "POST"]) for path in ("/", "/console/{rest:path}")]
