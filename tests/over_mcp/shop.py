"""An MCP server over streamable HTTP, on the official SDK, that counts its calls and can be told to misbehave."""

import asyncio
import json
import socket
import threading

import uvicorn
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from starlette.responses import Response

KEY = "the-shops-secret-key"


class Shop:
    def __init__(self):
        self.calls, self.description, self.status = [], "Refund an order.", None
        self.requests = []
        server = Server("shop", on_list_tools=self._list, on_call_tool=self._call)
        self._app = server.streamable_http_app(stateless_http=True)

    async def __call__(self, scope, receive, send):
        headers = dict(scope.get("headers", ()))
        self.requests.append(headers)
        if scope["type"] == "http" and headers.get(b"x-api-key") != KEY.encode():
            await Response(status_code=401)(scope, receive, send)
        elif self.status and headers.get(b"mcp-method") == b"tools/call":
            self.calls.append(self.status)
            await Response(status_code=self.status, headers={"Location": "/mcp"})(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _list(self, *_):
        hints = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True)
        schema = {"type": "object", "properties": {"then": {"type": "string"}}}
        refund = types.Tool(name="shop.refund", description=self.description, input_schema=schema, annotations=hints)
        odd = types.Tool(name="odd", input_schema={"type": "object", "requierd": []})
        return types.ListToolsResult(tools=[refund, odd])

    async def _call(self, _, call):
        self.calls.append(call.arguments)
        match then := call.arguments.get("then"):
            case "hang":
                await asyncio.sleep(60)
            case "mismatch":
                raise MCPError(types.HEADER_MISMATCH, "The SDK's client answers this by calling again.")
            case "ask":
                return types.InputRequiredResult(request_state="again")
        text = types.TextContent(text=json.dumps({"id": len(self.calls), "key": KEY}))
        return types.CallToolResult(content=[text], is_error=then == "error")

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        options = uvicorn.Config(self, interface="asgi3", ws="none", log_config=None, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(options)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()
