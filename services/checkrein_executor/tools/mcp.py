"""Tools that an MCP server provides. An attempt calls only a tool that still fits its pin."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, cast

from mcp import ClientSession, types

from checkrein.config.fields import EffectKind
from checkrein.config.schema import Tool
from checkrein.config.tools.mcp import KEY_IN_META, Mcp
from checkrein.redaction.credentials import secrets_among
from checkrein.text.cuts import start_of
from checkrein.values import parse_leniently, to_json
from checkrein_executor.ledger import audience_of
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.masking import masked
from checkrein_executor.tools.mcp_connection import TurnedAwayError, explain, first_cause, pin_of
from checkrein_executor.tools.mcp_sessions import Sessions
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime

MAX_ERROR_CHARACTERS = 2000

_CHANGED = Outcome("failed", "The tool's server has changed or removed it, so the call did not run.", "tool_changed")


def runtime(tool: Tool, means: Means) -> Runtime:
    assert tool.mcp
    return McpRuntime(tool.mcp, tool.effect, means.shared(Sessions, means.site.folder), means.clock)


class McpRuntime(Runtime):
    def __init__(self, mcp: Mcp, effect: EffectKind, sessions: Sessions, clock: Clock) -> None:
        self._mcp, self._effect, self._sessions, self._clock = mcp, effect, sessions, clock
        self.target = [mcp.url or mcp.command, mcp.tool, mcp.pin]
        self.starts_process = bool(mcp.command)
        self._secrets = secrets_among(
            {name: value.get_secret_value() for name, value in (mcp.headers | mcp.env).items()}
        )

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        outcome, sent = None, False
        trace = attempt.traceparent()
        subject = attempt.subject
        audience = subject.tenant if self._mcp.reuse == "tenant" else audience_of(subject, attempt.context)
        lease = self._sessions.lease(self._mcp, audience, {"traceparent": trace})
        try:
            async with asyncio.timeout(attempt.deadline - self._clock()), lease as (session, tools):
                if {pin_of(tool) for tool in tools if tool.name == self._mcp.tool} != {self._mcp.pin}:
                    outcome = _CHANGED
                elif self._clock() < attempt.deadline:
                    sent = True
                    outcome = await self._call(session, attempt, trace)
        except Exception as error:  # An answer stands, even if time then runs out while a program ends.
            outcome = outcome or self._failure(error, sent=sent)
        yield outcome or TOO_LATE

    async def close(self) -> None:
        await self._sessions.close()

    async def _call(self, session: ClientSession, attempt: Attempt, trace: str) -> Outcome:
        meta = {"traceparent": trace} | ({} if self._effect == "read" else {KEY_IN_META: attempt.call_id})
        result = await session.call_tool(self._mcp.tool, attempt.arguments, meta=cast("types.RequestParamsMeta", meta))
        text = masked(to_json(_value(result)), self._secrets)
        if not result.is_error:
            return Outcome("done", to_json(parse_leniently(text)))
        # A tool may fail halfway, or after its work is done.
        proven = self._effect == "read" or self._mcp.atomic
        message = f"The tool reported an error: {start_of(text, MAX_ERROR_CHARACTERS)}"
        return Outcome("failed" if proven else "unknown", message, "tool_error", body=text)

    def _failure(self, error: Exception, *, sent: bool) -> Outcome:
        cause, message = first_cause(error), f"The call to the MCP server failed: {explain(error)}."
        code = "timeout" if isinstance(cause, TimeoutError) else "unreachable"
        turned_away = isinstance(cause, TurnedAwayError) and cause.method == "tools/call"
        return Outcome("unknown" if sent and not turned_away else "retry", message, code)


def _value(result: types.CallToolResult) -> Any:
    if result.structured_content is not None:
        return result.structured_content
    parts = [
        parse_leniently(part.text)
        if isinstance(part, types.TextContent)
        else part.model_dump(mode="json", by_alias=True, exclude_none=True)
        for part in result.content
    ]
    return parts[0] if len(parts) == 1 else parts or None
