"""The tour's MCP server: over HTTP if it is given a port, and otherwise over standard input and output."""

import asyncio
import sys
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

ECHO = types.Tool(name="echo", input_schema={"type": "object", "properties": {"text": {"type": "string"}}})


async def _list(*_: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[ECHO])


async def _call(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=(call.arguments or {})["text"])])


async def _serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    server: Server[Any] = Server("echo", on_list_tools=_list, on_call_tool=_call)
    if sys.argv[1:]:
        import uvicorn

        uvicorn.run(server.streamable_http_app(stateless_http=True), port=int(sys.argv[1]), log_level="warning")
    else:
        asyncio.run(_serve_stdio(server))
