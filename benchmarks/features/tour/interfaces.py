"""The ways in. Each takes a script to its end, and raises BenchmarkError unless all its calls worked."""

import asyncio
import os
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from msgspec import json

from benchmarks.features.tour.stops import Script, Stop
from benchmarks.features.tour.targets import DONE
from benchmarks.harness.api import SHOP_TOKEN, STAFF_TOKEN, UNTIL_FINAL, signed_in
from benchmarks.harness.figures import BenchmarkError
from benchmarks.harness.rig import Rig
from benchmarks.harness.topics import triggering
from checkrein import AsyncClient
from deploy.local.platform import CHECKREIN

Way = Callable[[Stop, Script], Awaitable[None]]


class Interfaces:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.for_runs: dict[str, Way] = {"HTTP": self._over_http}
        self.for_calls: dict[str, Way] = {"MCP gateway": self._over_mcp}
        if rig.kafka:
            self.for_runs |= {"trigger": self._by_trigger}
        else:
            self.for_runs |= {"streamed": self._streamed, "SDK": self._by_sdk, "command": self._by_command}
            self.for_runs |= {"its page in the console": lambda *_: self.browse(f"runs/{self._latest_run}")}
            self.for_calls |= {"direct call": self._directly}

    @asynccontextmanager
    async def connected(self) -> AsyncGenerator[None]:
        import httpx2  # The MCP library would slow every other part's start.
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        url, headers = self._rig.platform.url, {"Authorization": f"Bearer {SHOP_TOKEN}"}
        async with AsyncExitStack() as stack:
            self._sdk = await stack.enter_async_context(AsyncClient(url, SHOP_TOKEN))
            self.auditor = await stack.enter_async_context(AsyncClient(url, STAFF_TOKEN))
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False))
            self._mcp = await stack.enter_async_context(Client(streamable_http_client(f"{url}/mcp", http_client=http)))
            self._browser = await stack.enter_async_context(signed_in(url))
            if kafka := self._rig.kafka:
                self._trigger = await stack.enter_async_context(triggering(kafka.bootstrap))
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

    async def browse(self, page: str) -> None:
        async with self._browser.get(f"/console/{page}", allow_redirects=False) as response:
            _require(await response.read() and response.status == 200, f"{page}: {response.status}")

    async def _over_http(self, stop: Stop, script: Script) -> None:
        run = await self._rig.api.ask(SHOP_TOKEN, f"/v1/runs?{UNTIL_FINAL}", _new_run(stop, script))
        _require_done(run["output"] or run["detail"])
        self._latest_run = run["id"]

    async def _streamed(self, stop: Stop, script: Script) -> None:
        _, events = await self._rig.api.stream(_new_run(stop, script))
        _require(f'{DONE}"'.encode() in events, events[-400:])

    async def _by_trigger(self, stop: Stop, script: Script) -> None:
        run = await self._trigger(_new_run(stop, script))
        _require_done(run["output"] or run["detail"])

    async def _by_sdk(self, stop: Stop, script: Script) -> None:
        run = await self._sdk.start(
            stop.agent, json.encode(script).decode(), context=_context(stop), wait=60, until="final"
        )
        _require_done(run.output or run.detail)

    async def _by_command(self, stop: Stop, script: Script) -> None:
        context = json.encode(_context(stop)).decode()
        run = await self.command(SHOP_TOKEN, "run", stop.agent, "-", "--context", context, given=json.encode(script))
        _require_done(run["output"])

    async def _directly(self, stop: Stop, script: Script) -> None:
        body = {"agent": stop.agent, "tool": script[0][0], "arguments": script[0][1]}
        run = (await self._rig.api.ask(SHOP_TOKEN, f"/v1/calls?{UNTIL_FINAL}", body))["run"]
        _require(json.decode(run["output"] or "{}").get("ok"), run["output"] or run["detail"])

    async def _over_mcp(self, _: Stop, script: Script) -> None:
        assert not isinstance(script[0], str)
        answer = (await self._mcp.call_tool(*script[0])).structured_content
        _require(answer and answer.get("ok"), answer)


def _new_run(stop: Stop, script: Script) -> dict[str, object]:
    return {"agent": stop.agent, "input": json.encode(script).decode(), "context": _context(stop)}


def _require_done(output: str | None) -> None:
    _require(output and output.endswith(DONE), output)


def _context(stop: Stop) -> dict[str, str]:
    return {"customer": stop.customer or secrets.token_hex(4)}


def _require(worked: object, said: object) -> None:
    if not worked:
        raise BenchmarkError(f"A stop of the tour did not work: {str(said)[:500]}")
