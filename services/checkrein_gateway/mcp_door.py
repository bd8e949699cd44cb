"""The route `/mcp`. What lies behind it takes long to load, so only a server that is asked for MCP loads it."""

import asyncio
from importlib import import_module

from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from checkrein.config.mcp import NO_SDK, has_sdk
from checkrein.errors import Refusal


class _Door:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not has_sdk():
            raise Refusal(501, "not_installed", NO_SDK)
        server = await asyncio.to_thread(import_module, "checkrein_gateway.mcp_server")
        await server.serve(scope, receive, send)


def add_mcp(app: Starlette) -> None:
    app.router.routes.append(Route("/mcp", _Door(), methods=["POST"]))
