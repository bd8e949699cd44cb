"""The commands that read a whole config or OpenAPI document, in YAML, from their start to their exit."""

import asyncio
import subprocess
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.harness.figures import BenchmarkError, Figure
from benchmarks.harness.rig import Rig
from deploy.local.platform import CHECKREIN

TOOLS = (5, 500)

_VERBS = ("list", "create", "cancel", "export", "approve", "archive", "merge")
_THINGS = ("order", "invoice", "customer", "parcel", "voucher", "ticket", "supplier", "payout", "contract")
_COMMANDS = {
    "check": ["check"],
    "explain": ["explain", "list_order_0", "{}", "--agent=clerk"],
    "route": ["route", "--agent=clerk"],
    "import openapi": ["import", "openapi", "spec.yaml"],
}


def many_tools(count: int, url: str) -> dict[str, Any]:
    tools = {}
    for number in range(count):
        verb, thing = _VERBS[number % len(_VERBS)], _THINGS[number % len(_THINGS)]
        fields = {name: {"type": "string", "description": f"The {name} that the {thing} has."} for name in _THINGS[:5]}
        tools[f"{verb}_{thing}_{number}"] = {
            "description": f"Use this to {verb} a {thing} of branch {number}.",
            "parameters": {"type": "object", "properties": fields},
            "http": {"method": "POST", "url": url},
            "effect": "read",
        }
    return tools


async def commands(folder: Path, scale: float) -> AsyncIterator[Figure]:
    for count in TOOLS:
        config = _write_project(folder / str(count), count)
        for name, words in _COMMANDS.items():
            yield Figure(f"{count} tools: checkrein {name}", await asyncio.to_thread(_seconds, config, words), "s")
        rig = Rig(config.parent, 0, config)
        async with rig.running("embedded"):
            yield Figure(f"{count} tools: checkrein serve, until ready", rig.start_seconds, "s")


def _seconds(config: Path, words: list[str]) -> float:
    began = time.perf_counter()
    ended = subprocess.run(
        [CHECKREIN, *words], cwd=config.parent, input="Cancel my order", capture_output=True, text=True, check=False
    )
    if ended.returncode:
        raise BenchmarkError(f"checkrein {words[0]} exited with {ended.returncode}: {ended.stderr[-300:]}")
    return time.perf_counter() - began


def _write_project(folder: Path, count: int) -> Path:
    tools, paths = many_tools(count, "http://target.invalid"), {}
    for name, tool in tools.items():
        body = {"content": {"application/json": {"schema": tool["parameters"]}}}
        paths[f"/{name}"] = {"post": {"operationId": name, "summary": tool["description"], "requestBody": body}}
    config = {
        "models": {"default": {"base_url": "http://model.invalid/v1", "model": "scripted"}},
        "principals": {"shop": {"token": "token-of-shop", "roles": ["requester"]}},
        "tools": tools,
        "agents": {"clerk": {"instructions": "You keep the books.", "tools": list(tools), "routing": {"top": 3}}},
    }
    folder.mkdir(parents=True)
    YAML().dump(
        {"openapi": "3.1.0", "servers": [{"url": "http://target.invalid"}], "paths": paths}, folder / "spec.yaml"
    )
    YAML().dump(config, folder / "checkrein.yaml")
    return folder / "checkrein.yaml"
