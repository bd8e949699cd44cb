"""One connection to an MCP server. It follows no redirect, caches nothing and gives a program only what is granted."""

import json
import logging
import shutil
import ssl
import subprocess
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from pathlib import Path
from typing import TextIO, cast

import httpx2
from mcp import Client, ClientSession, MCPError, StdioServerParameters, types
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS, stdio_client
from mcp.client.streamable_http import streamable_http_client

from checkrein.config.tools.mcp import McpServer
from checkrein.errors import CheckreinError
from checkrein.protocols.outbound import KEEP_ALIVE_SECONDS, MAX_RESPONSE_BYTES
from checkrein.values import digest

MAX_PAGES = 100

# The SDK logs what a server sent, tracebacks and all. Each failure reaches the run's record instead.
logging.getLogger("mcp").setLevel(logging.CRITICAL + 1)


class TurnedAwayError(CheckreinError):
    """The request did not get as far as the MCP server. That says nothing of any other request."""

    def __init__(self, status: int, method: str | None) -> None:
        super().__init__(f"it answered {status}")
        self.method = method


@asynccontextmanager
async def connect(server: McpServer, folder: Path, headers: dict[str, str]) -> AsyncGenerator[ClientSession]:
    """Gives the session, because the SDK's client sends a call again after some answers, and its session never does.

    Each request carries what `headers` holds at that moment.
    """

    async def add_headers(request: httpx2.Request) -> None:
        request.headers.update(headers)

    async with AsyncExitStack() as stack:
        if server.url:
            http = httpx2.AsyncClient(
                headers={name: value.get_secret_value() for name, value in server.headers.items()},
                max_redirects=0,
                trust_env=False,
                verify=_tls_context(),
                timeout=None,
                limits=httpx2.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS),
                event_hooks={"request": [add_headers], "response": [_check_status]},
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http, max_sse_event_size=MAX_RESPONSE_BYTES)
        else:
            transport = stdio_client(_program(server, folder), errlog=cast("TextIO", subprocess.DEVNULL))
        client = await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))
        yield client.session


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the authorities takes longer than all the rest of a call."""
    return httpx2.create_ssl_context(trust_env=False)


async def list_tools(session: ClientSession) -> list[types.Tool]:
    tools, cursor = [], None
    for _ in range(MAX_PAGES):
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise CheckreinError(f"its list of tools has over {MAX_PAGES} pages")


def pin_of(tool: types.Tool) -> str:
    return f"sha256:{digest(tool.name, tool.description or '', tool.input_schema)}"


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def explain(error: BaseException) -> str:
    """What went wrong, with no word that the server chose."""
    match cause := first_cause(error):
        case CheckreinError():
            return str(cause)
        case TimeoutError():
            return "it did not answer in time"
        case MCPError(code=types.CONNECTION_CLOSED):
            return "it closed the connection"
        case MCPError(code=code):
            return f"it answered with error {code}"
    return f"it gave no usable answer ({type(cause).__name__})"


async def _check_status(response: httpx2.Response) -> None:
    """Other statuses prove nothing: a server also answers 400 or 404 for an error that a running tool has raised."""
    status = response.status_code
    if response.request.method == "POST" and status in (401, 403, 413, 429):
        raise TurnedAwayError(status, json.loads(response.request.content).get("method"))
    if response.request.method == "POST" and 300 <= status < 400:
        raise CheckreinError(f"it answered {status}, and redirects are not followed")


def _program(server: McpServer, folder: Path) -> StdioServerParameters:
    assert server.command, "the config gives each server a url or a command"
    name, *arguments = server.command
    program = shutil.which(folder / name if "/" in name else name)
    if program is None or "=" in str(program):
        raise CheckreinError("its program was not found, or has = in its path")
    # The SDK always adds a few of our own variables, and `env` takes them away again.
    unset = [word for variable in DEFAULT_INHERITED_ENV_VARS if variable not in server.env for word in ("-u", variable)]
    granted = {variable: value.get_secret_value() for variable, value in server.env.items()}
    words = [*unset, str(program), *arguments]
    return StdioServerParameters(command="/usr/bin/env", args=words, env=granted, cwd=folder)
