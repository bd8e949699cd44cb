"""Sessions with MCP servers, kept between calls.

A session serves one audience of runs, which may see what it remembers, and one call at a time. It is kept only if that
call got its answer, so whatever ends a session touches no other call. A program that several audiences use also gets a
spare session, which has served nobody yet, so that the next newcomer need not wait for its start.
"""

import asyncio
import math
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from contextvars import Context
from pathlib import Path

import anyio
from mcp import ClientSession, types

from checkrein.config.tools.mcp import Mcp
from checkrein.errors import CheckreinError
from checkrein_executor.tools.mcp_connection import connect, list_tools

IDLE_SECONDS = 60.0
GREETING_SECONDS = 2.0
MAX_IDLE_PROGRAMS = 16
MAX_IDLE_CONNECTIONS = 64


class _Kept:
    """The SDK must be entered and left by one task, so each session has its own. It ends at its scope's deadline."""

    def __init__(self, server: Mcp, audience: str | None, folder: Path) -> None:
        self.server, self.audience, self.scope = server, audience, anyio.CancelScope()
        self.headers: dict[str, str] = {}
        self.failure: Exception | None = None
        self.session: ClientSession | None = None
        self.settled = asyncio.Event()
        self.task = asyncio.create_task(self._hold(folder), context=Context())

    def reaches(self, server: Mcp) -> bool:
        ours = self.server.url, self.server.headers, self.server.command, self.server.env
        return ours == (server.url, server.headers, server.command, server.env)

    async def end(self) -> None:
        self.scope.cancel()
        await asyncio.wait([self.task])

    async def _hold(self, folder: Path) -> None:
        try:
            with self.scope:
                async with connect(self.server, folder, self.headers) as self.session:
                    self.settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self.failure = error
        finally:
            self.settled.set()


class Sessions:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: set[_Kept] = set()
        self._idle: list[_Kept] = []

    @asynccontextmanager
    async def lease(
        self, server: Mcp, audience: str, headers: dict[str, str]
    ) -> AsyncGenerator[tuple[ClientSession, list[types.Tool]]]:
        """A session, and the tools that it has just listed. If the block raises, the session has ended by then."""
        tools = None
        if server.reuse != "never" and (kept := self._take(server, audience)):
            with suppress(Exception):  # It broke or hung while it was idle, and no call has gone into it.
                async with asyncio.timeout(GREETING_SECONDS if kept.settled.is_set() else None):
                    tools = await _greet(kept, headers)
        if tools is None:
            tools = await _greet(kept := self._start(server, audience), headers)
        assert kept
        async with _using(kept) as session:
            yield session, tools
        # The call holds its place among the processes until a program that is not kept has ended.
        if server.reuse == "never":
            await kept.end()
            return
        await self._put_back(kept)
        audiences = {each.audience for each in self._idle if each.reaches(server)}
        if server.command and len(audiences) > 1 and None not in audiences:
            await self._put_back(self._start(server, None))

    async def close(self) -> None:
        await asyncio.gather(*(kept.end() for kept in self._open))

    def _start(self, server: Mcp, audience: str | None) -> _Kept:
        self._open.add(kept := _Kept(server, audience, self._folder))
        kept.task.add_done_callback(lambda _: self._open.remove(kept))
        return kept

    def _take(self, server: Mcp, audience: str) -> _Kept | None:
        """The one that was used last, so that those which a burst left over run out. Or else the spare."""
        self._idle = [kept for kept in self._idle if not (kept.scope.cancel_called or kept.task.done())]
        latest = {kept.audience: kept for kept in self._idle if kept.reaches(server)}
        if kept := latest.get(audience) or latest.get(None):
            self._idle.remove(kept)
            kept.audience, kept.scope.deadline = audience, math.inf
        return kept

    async def _put_back(self, kept: _Kept) -> None:
        kept.scope.deadline = anyio.current_time() + IDLE_SECONDS
        self._idle.append(kept)
        alike = [each for each in self._idle if bool(each.server.url) == bool(kept.server.url)]
        if len(alike) > (MAX_IDLE_CONNECTIONS if kept.server.url else MAX_IDLE_PROGRAMS):
            self._idle.remove(alike[0])
            await alike[0].end()


async def _greet(kept: _Kept, headers: dict[str, str]) -> list[types.Tool]:
    kept.headers |= headers
    async with _using(kept) as session:
        return await list_tools(session)


@asynccontextmanager
async def _using(kept: _Kept) -> AsyncGenerator[ClientSession]:
    try:
        await kept.settled.wait()
        if kept.session is None:
            raise CheckreinError("the executor is stopping")
        yield kept.session
    except BaseException as error:
        await kept.end()
        # A request only learns that its connection has closed. The session's own task knows why.
        if kept.failure and isinstance(error, Exception):
            raise kept.failure from None
        raise
