"""The ways in. Each takes a script to its end, and raises BenchmarkError unless all its calls worked."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from msgspec import json

from benchmarks.features.tour.stops import Script
from benchmarks.features.tour.targets import DONE
from benchmarks.harness.api import SHOP_TOKEN, STAFF_TOKEN
from benchmarks.harness.figures import BenchmarkError
from benchmarks.harness.rig import Rig
from checkrein import AsyncClient
from deploy.local.platform import CHECKREIN

Way = Callable[[str, Script], Awaitable[None]]

_UNTIL_FINAL = "wait=60&until=final"


class Interfaces:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.for_runs: dict[str, Way] = {"HTTP": self._over_http, "SDK": self._by_sdk, "command": self._by_command}
        self.for_calls: dict[str, Way] = {"direct call": self._directly, "MCP gateway": self._over_mcp}

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        import httpx2  # The MCP library would slow every other part's start.
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        url, headers = self._rig.platform.url, {"Authorization": f"Bearer {SHOP_TOKEN}"}
        async with AsyncExitStack() as stack:
            self._sdk = await stack.enter_async_context(AsyncClient(url, SHOP_TOKEN))
            self.auditor = await stack.enter_async_context(AsyncClient(url, STAFF_TOKEN))
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False))
            self._mcp = await stack.enter_async_context(Client(streamable_http_client(f"{url}/mcp", http_client=http)))
            try:
                yield
            except BenchmarkError:
                await stack.aclose()  # The MCP client would wrap it in a group.
                raise

    async def command(self, token: str, *words: str, given: bytes = b"") -> Any:
        env = os.environ | {"CHECKREIN_URL": self._rig.platform.url, "CHECKREIN_TOKEN": token}
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            CHECKREIN, *words, "--json", stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=self._rig.folder
        )
        printed, complaint = await child.communicate(given)
        if child.returncode:
            raise BenchmarkError(f"checkrein {words[0]} exited with {child.returncode}: {complaint[-300:]!r}")
        return json.decode(printed)

    async def _over_http(self, agent: str, script: Script) -> None:
        body = {"agent": agent, "input": json.encode(script).decode(), "context": _context()}
        run = await self._rig.api.ask(SHOP_TOKEN, f"/v1/runs?{_UNTIL_FINAL}", body)
        _require(run["output"] == DONE, run["output"] or run["detail"])

    async def _by_sdk(self, agent: str, script: Script) -> None:
        run = await self._sdk.start(agent, json.encode(script).decode(), context=_context(), wait=60, until="final")
        _require(run.output == DONE, run.output or run.detail)

    async def _by_command(self, agent: str, script: Script) -> None:
        context = json.encode(_context()).decode()
        run = await self.command(SHOP_TOKEN, "run", agent, "-", "--context", context, given=json.encode(script))
        _require(run["output"] == DONE, run["output"])

    async def _directly(self, agent: str, script: Script) -> None:
        body = {"agent": agent, "tool": script[0][0], "arguments": script[0][1]}
        run = (await self._rig.api.ask(SHOP_TOKEN, f"/v1/calls?{_UNTIL_FINAL}", body))["run"]
        _require(json.decode(run["output"] or "{}").get("ok"), run["output"] or run["detail"])

    async def _over_mcp(self, _: str, script: Script) -> None:
        assert not isinstance(script[0], str)
        answer = (await self._mcp.call_tool(*script[0])).structured_content
        _require(answer and answer.get("ok"), answer)


def _context() -> dict[str, str]:
    return {"customer": secrets.token_hex(4)}


def _require(worked: object, said: object) -> None:
    if not worked:
        raise BenchmarkError(f"A stop of the tour did not work: {str(said)[:500]}")
