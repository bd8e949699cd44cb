"""The official MCP client, pointed at the gateway."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def visit(url, *, agent="desk", who="shop", customer=None, mode="auto"):
    headers = {"Authorization": f"Bearer token-of-{who}", "Checkrein-Context": json.dumps({"customer": customer})}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=45, trust_env=False, verify=False) as http,
        Client(streamable_http_client(f"{url}/mcp?agent={agent}", http_client=http), mode=mode) as client,
    ):
        yield client


async def ask(client, tool, key=None, **arguments):
    result = await client.call_tool(tool, arguments, meta=key and {"checkrein/key": key})
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == ("error" in result.structured_content)
    return result.structured_content


async def collect(client, pending):
    return await ask(client, "checkrein_collect", handle=pending["handle"])


def run_of(pending, who="shop"):
    return {"id": pending["handle"], "requester": who}
