"""The route `/mcp`. What lies behind it takes long to load, so only a server that is asked for MCP loads it."""

import asyncio
from importlib import import_module

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from checkrein.errors import Refusal
from checkrein.extras import has_extra, missing_extra


class _Door:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not has_extra("mcp"):  # Anyone may ask, so the answer names no path.
            raise Refusal(501, "not_installed", f"On this server, {missing_extra('mcp', python='python')}")
        server = await asyncio.to_thread(import_module, "checkrein_gateway.mcp_server")
        await server.serve(scope, receive, send)


def add_mcp(app: Starlette) -> None:
    app.router.routes.append(Route("/mcp", _Door(), methods=["POST"]))
