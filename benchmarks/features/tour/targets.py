"""What the tour's tools talk to, and a model whose input is its script: a JSON list of replies."""

import sqlite3
import sys
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink
from msgspec import json

from deploy.local import Process, free_port
from deploy.local.processes import is_free

DONE = "Done."
ORDERS = 1000
FRAGMENT_CHARACTERS = 4


@asynccontextmanager
async def serving(folder: Path) -> AsyncGenerator[dict[str, str]]:
    """Yields the variables that the tour's config needs."""
    from benchmarks.features.tour import echo_server  # The MCP library would slow every other part's start.
    from checkrein_executor.tools.mcp_connection import pin_of

    _make_database(folder / "orders.db")
    mail, mcp_port = (
        Controller(Sink(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost"),
        free_port(),
    )
    mcp = Process([sys.executable, echo_server.__file__, str(mcp_port)], folder / "mcp.log")
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(RawTestServer(_answer, access_log=None))
        mail.start()
        stack.callback(mail.stop)
        stack.callback(mcp.kill)
        mcp.start()
        mcp.wait_until(lambda: not is_free(mcp_port))
        yield {
            "TARGETS_URL": f"http://127.0.0.1:{http.port}",
            "DATABASE": f"sqlite:///{folder / 'orders.db'}",
            "SMTP_PORT": str(mail.port),
            "MCP_URL": f"http://127.0.0.1:{mcp_port}/mcp",
            "MCP_PIN": pin_of(echo_server.ECHO),
            "PYTHON": sys.executable,
        }


def _make_database(file: Path) -> None:
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("CREATE TABLE orders (id, item, total)")
        database.executemany("INSERT INTO orders VALUES (:id, :item, :total)", orders(ORDERS))


async def _answer(request: web.BaseRequest) -> web.Response:
    body = await request.content.read()
    if request.path.startswith("/rows/"):
        body = json.encode({"rows": orders(int(request.path.removeprefix("/rows/")))})
    elif request.path != "/echo":
        prompt, usage = json.decode(body), {"prompt_tokens": 90, "completion_tokens": 10}
        message = _next_reply(prompt["messages"])
        if prompt.get("stream"):
            return web.Response(body=_as_stream(message, usage), content_type="text/event-stream")
        body = json.encode({"choices": [{"message": message}], "usage": usage})
    return web.Response(body=body, content_type="application/json")


def _as_stream(message: dict[str, Any], usage: dict[str, int]) -> bytes:
    text = message.pop("content", "")
    fragments = (text[at : at + FRAGMENT_CHARACTERS] for at in range(0, len(text), FRAGMENT_CHARACTERS))
    chunks: list[object] = [{"choices": [{"delta": {"content": each}}]} for each in fragments]
    chunks.append({"choices": [{"delta": message, "finish_reason": "stop"}], "usage": usage})
    return b"".join(b"data: %s\n\n" % json.encode(each) for each in chunks) + b"data: [DONE]\n\n"


def _next_reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """A reply in a script is a text, or a tool's name and arguments. After a call that failed, it says only why."""
    if messages[-1]["role"] == "tool" and not json.decode(messages[-1]["content"])["ok"]:
        return {"role": "assistant", "content": messages[-1]["content"]}
    number = sum(message["role"] == "assistant" for message in messages)
    reply = [*json.decode(messages[1]["content"]), DONE][number]
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    function = {"name": reply[0], "arguments": json.encode(reply[1]).decode()}
    return {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]}


def orders(count: int) -> list[dict[str, object]]:
    return [{"id": number, "item": f"lamp {number % 97}", "total": number % 500 + 0.5} for number in range(count)]
