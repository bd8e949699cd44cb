"""The time that the sandbox adds to a call: python -m benchmarks.features.sandbox"""

import asyncio
import json
import time
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from benchmarks.harness.figures import BenchmarkError, Figure, hardware, percentile_ms, table
from checkrein.config.loading import load_config
from checkrein.messages import Subject
from checkrein.protocols.outbound import Outbound
from checkrein_executor.messages import Attempt
from checkrein_executor.sandbox.tools import open_sandboxes
from checkrein_executor.tools.registry import register_tools
from checkrein_executor.tools.runtime import Runtime
from deploy.local.bubblewrap import provide_bubblewrap

CALLS = 30
PAUSES = {"back to back": 0.0, "0.5 s apart": 0.5}
FUNCTION = """
from checkrein import ToolContext, tool

@tool
def run(call: ToolContext, times: int = 2) -> str:
    return call.principal * times
"""
WITH_MODEL = """
from pydantic import BaseModel

class Order(BaseModel):
    total: float = 42.5

def run(order: Order = Order()) -> Order:
    return order
"""
TOOLS: dict[str, dict[str, object]] = {
    "command": {"command": ["true"]},
    "function": {"python": "light:run"},
    "function_importing_httpx": {"python": "with_httpx:run"},
    "function_with_a_pydantic_model": {"python": "with_model:run"},
}


async def seconds_per_call(runtime: Runtime, pause: float) -> list[float]:
    subject, seconds = Subject("run", "default", "shop", "support", "a" * 32), []
    for _ in range(CALLS):
        await asyncio.sleep(pause)
        start = time.time()
        async for outcome in runtime.run(Attempt(subject, {}, "call", 1, "tool", {}, start, start + 30, "model")):
            if outcome.kind != "done":
                raise BenchmarkError(outcome.text)
        seconds.append(time.time() - start)
    return seconds


async def measure(folder: Path) -> dict[str, list[Figure]]:
    (folder / "light.py").write_text(FUNCTION)
    (folder / "with_httpx.py").write_text(f"import httpx\n{FUNCTION}")
    (folder / "with_model.py").write_text(WITH_MODEL)
    tools = TOOLS | {f"{name}_bare": tool for name, tool in TOOLS.items()}
    settings = {name: tool | {"sandbox": name in TOOLS} for name, tool in tools.items()}
    (folder / "checkrein.yaml").write_text(json.dumps({"tools": settings}))
    columns: dict[str, list[Figure]] = {pace: [] for pace in PAUSES}
    async with AsyncExitStack() as cleanup:
        cleanup.push_async_callback((outbound := Outbound()).close)
        registry = register_tools(load_config(folder / "checkrein.yaml"), outbound, time.time)
        await open_sandboxes({name: tool.runtime for name, tool in registry.items()}, cleanup)
        for name in TOOLS:
            bare_ms = percentile_ms(await seconds_per_call(registry[f"{name}_bare"].runtime, 0), 50)
            for pace, pause in PAUSES.items():
                seconds = await seconds_per_call(registry[name].runtime, pause)
                label = name.replace("_", " ")
                columns[pace] += [Figure(f"{label}, p{n}", percentile_ms(seconds, n) - bare_ms, "ms") for n in (50, 95)]
    return columns


if __name__ == "__main__":
    provide_bubblewrap()
    with TemporaryDirectory() as scratch:
        print(hardware(), table(uvloop.run(measure(Path(scratch)))), sep="\n\n")
