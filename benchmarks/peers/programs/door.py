"""A small HTTP server, for the peers that are libraries."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web


async def serve(
    port: int, start: Callable[[str, str, bool], Awaitable[str]], decide: Callable[[str, bool], Awaitable[None]]
) -> None:
    """`start` takes a run's key, its task and whether it is reviewed. `decide` takes a handle and the decision."""

    async def answer(request: web.BaseRequest) -> web.Response:
        if request.method == "GET":
            return web.Response()
        body = await request.json()
        if request.path.startswith("/decisions/"):
            await decide(request.path.removeprefix("/decisions/"), body)
            return web.Response()
        return web.json_response(await start(request.headers["Idempotency-Key"], body["task"], body["reviewed"]))

    server = await asyncio.get_running_loop().create_server(web.Server(answer, access_log=None), "127.0.0.1", port)
    await server.serve_forever()
