"""The refund job with no durability of its own. Each peer makes its steps durable, and its wait for a person.

The programs in this folder run in the peers' own environment, and import nothing of Checkrein's.
"""

import os
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

import aiohttp
import orjson

Json = dict[str, Any]
Act = Callable[[Json], Awaitable[str]]
Review = Callable[[], Awaitable[bool]]

_ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
_TOOLS = [
    {"type": "function", "function": {"name": name, "description": description, "parameters": _ORDER}}
    for name, description in (("get_order", "Look up an order."), ("refund", "Refund an order."))
]


async def converse(
    task: str, think: Callable[[list[Json]], Awaitable[Json]], act: Act, is_approved: Review | None
) -> str:
    messages = opening(task)
    while (reply := await think(messages)).get("tool_calls"):
        messages += [reply, *await results(reply, act, is_approved)]
    return str(reply["content"])


def opening(task: str) -> list[Json]:
    return [{"role": "system", "content": "You handle returns."}, {"role": "user", "content": task}]


async def results(reply: Json, act: Act, is_approved: Review | None) -> list[Json]:
    messages: list[Json] = []
    for call in reply["tool_calls"]:
        may_run = is_approved is None or call["function"]["name"] != "refund" or await is_approved()
        result = await act(call["function"]) if may_run else "It was rejected."
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return messages


async def ask_model(messages: list[Json]) -> Json:
    prompt = {"model": "scripted", "messages": messages, "tools": _TOOLS}
    answer = await _send("POST", f"{os.environ['WORLD_URL']}/llm/chat/completions", prompt)
    return dict(orjson.loads(answer)["choices"][0]["message"])


async def call_tool(function: Json, key: str) -> str:
    shop, arguments = os.environ["WORLD_URL"], orjson.loads(function["arguments"])
    if function["name"] == "get_order":
        return await _send("GET", f"{shop}/orders/{arguments['order_id']}")
    return await _send("POST", f"{shop}/refunds", arguments, {"Idempotency-Key": key})


async def notify_approver(task: str, handle: str) -> None:
    await _send("POST", os.environ["DESK_URL"], {"task": task, "handle": handle})


async def _send(method: str, url: str, body: object = None, headers: dict[str, str] | None = None) -> str:
    async with _session().request(method, url, data=body and orjson.dumps(body), headers=headers) as response:
        return (await response.read()).decode()


@cache
def _session() -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(connector=connector, raise_for_status=True)
