"""One agent's tools, as an MCP server that lasts for one request. Each call becomes a direct call of the API."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from checkrein.api.routes import parse_body, read_body
from checkrein.client import operations
from checkrein.config.tools.mcp import COLLECT_TOOL, KEY_IN_META
from checkrein.errors import InvalidInputError, Refusal, not_found
from checkrein.resources import FINAL_STATUSES, Run, Toolset
from checkrein.values import digest, parse_arguments, parse_leniently, to_json
from checkrein_gateway.loopback import Loopback

# Under the time that common clients and proxies give a request.
HOLD_SECONDS = 20

_VERSION = version("checkrein")
_COLLECT = types.Tool(
    name=COLLECT_TOOL,
    description="Wait for the result of a call that answered with a handle. Call it again while that is still pending.",
    input_schema={"type": "object", "properties": {"handle": {"type": "string"}}, "required": ["handle"]},
    annotations=types.ToolAnnotations(read_only_hint=True),
)
_REPEAT = "This very call was made before, and was not made again. This is the answer to the first."


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """Raises Refusal, before any MCP is spoken, for a wrong token, agent, header or body."""
    request = Request(scope, receive)
    if "origin" in request.headers:
        raise Refusal(403, "forbidden", "A web page cannot use /mcp. Call it from a program, without Origin.")
    api = Loopback(request)
    visit = _Visit(api, await api.perform(operations.get_tools(request.query_params.get("agent"))), _context(request))
    # Left to read the body first, the SDK would round a long number and keep the last of a repeated key.
    unread = [{"type": "http.request", "body": to_json(parse_body(await read_body(request))).encode()}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    server = Server("checkrein", version=_VERSION, on_list_tools=visit.list_tools, on_call_tool=visit.call_tool)
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, replay, send)


def _context(request: Request) -> dict[str, Any]:
    try:
        return parse_arguments(request.headers.get("checkrein-context", "{}").encode("latin-1").decode())
    except InvalidInputError, UnicodeError:
        raise Refusal(400, "invalid_context", "Checkrein-Context must be a JSON object. Correct it.") from None


@dataclass(frozen=True)
class _Visit:
    api: Loopback
    toolset: Toolset
    context: dict[str, Any]

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.parameters,
                annotations=types.ToolAnnotations(read_only_hint=tool.effect == "read"),
            )
            for tool in self.toolset.tools
        ]
        return types.ListToolsResult(tools=[*tools, _COLLECT])

    async def call_tool(self, _: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer = await (self._collect(call) if call.name == COLLECT_TOOL else self._forward(call))
        except Refusal as refusal:
            advice = " The call may have started. Send the very same one again." if refusal.status >= 500 else ""
            answer = _failure(refusal.code, refusal.detail + advice)
        if (error := answer.get("error")) and error["code"] == "unknown_tool":
            raise MCPError(types.INVALID_PARAMS, error["message"])
        text = types.TextContent(text=to_json(answer))
        return types.CallToolResult(content=[text], structured_content=answer, is_error=bool(error))

    async def _forward(self, call: types.CallToolRequestParams) -> dict[str, Any]:
        meta: dict[str, Any] = dict(call.meta or {})
        key, trace = meta.get(KEY_IN_META), meta.get("traceparent")
        operation = operations.call_tool(
            call.name,
            call.arguments,
            agent=self.toolset.agent,
            context=self.context,
            idempotency_key=None if key is None else digest(key),
            traceparent=trace if isinstance(trace, str) else None,
            wait=HOLD_SECONDS,
        )
        made = await self.api.perform(operation)
        return _answer(made.run) | ({"repeat": _REPEAT} if made.repeat else {})

    async def _collect(self, call: types.CallToolRequestParams) -> dict[str, Any]:
        if not isinstance(handle := (call.arguments or {}).get("handle"), str) or not handle.isidentifier():
            return _failure("invalid_arguments", "Give the handle that a pending call answered with.")
        run = await self.api.perform(operations.get_run(handle, wait=HOLD_SECONDS, until="final"))
        # One token may serve many customers, and a model must not read another's result.
        if (run.agent, run.context, run.usage.rounds) != (self.toolset.agent, self.context, 0):
            raise not_found("run")
        return _answer(run)


def _answer(run: Run) -> dict[str, Any]:
    if run.status not in FINAL_STATUSES:
        message = f"{run.detail or 'The call is under way.'} Pass the handle to {COLLECT_TOOL} for its result."
        if run.status == "needs_attention":
            message = "An operator must look at this call. Do not repeat it or wait for it: tell the user its handle."
        return {"pending": True, "handle": run.id, "reason": run.reason or run.status, "message": message}
    if run.output is None or run.status == "rolled_back":
        return _failure(run.status, run.detail or f"The call was {run.status.replace('_', ' ')}.")
    return dict(parse_leniently(run.output))


def _failure(code: str, message: str) -> dict[str, Any]:
    return {"ok": False, "error": {"code": code, "message": message}}
