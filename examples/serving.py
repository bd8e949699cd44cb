"""How an example's API is served: behind a key, as a command or in a thread of another program."""

import argparse
import asyncio
import os
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from hmac import compare_digest
from threading import Thread

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from pydantic import ValidationError


def guard(key: str) -> Middleware:
    """Refuse a request that lacks the key or has a malformed body."""

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not compare_digest(ascii(request.headers.get("X-Api-Key", "")), ascii(key)):
            raise web.HTTPUnauthorized(text="Send this service's key as X-Api-Key.")
        try:
            return await handler(request)
        except ValidationError as error:
            raise web.HTTPBadRequest(text=error.json(include_url=False, include_input=False)) from None

    return middleware


def serve_from_command_line(application: Callable[[str], web.Application], key_variable: str, port: int) -> None:
    def with_key() -> web.Application:
        if not (key := os.environ.get(key_variable)):
            sys.exit(f"{key_variable} is not set. Set it to the key that callers must send.")
        return application(key)

    serve_command(with_key, f"Serve the example's API to callers who know {key_variable}.", port)


def serve_command(application: Callable[[], web.Application], description: str, port: int) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=port, help="default: %(default)s")
    options = parser.parse_args()
    try:
        web.run_app(application(), host=options.host, port=options.port)
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on {options.host}:{options.port}: {error}. Choose another --host or --port.")


@contextmanager
def in_background(app: web.Application) -> Generator[str]:
    """Serve on a free loopback port, and yield the address."""
    with asyncio.Runner() as runner:
        server, loop = web.AppRunner(app, shutdown_timeout=0.1), runner.get_loop()
        runner.run(server.setup())
        runner.run(web.TCPSite(server, "127.0.0.1", 0).start())
        thread = Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.addresses[0][1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(server.cleanup())
