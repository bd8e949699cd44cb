"""One tenant offers ten times what a slow model has room for, while a neighbour starts a run now and then."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import json

from benchmarks.harness.api import Api
from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from benchmarks.harness.rig import Rig
from checkrein.api.requests import MAX_INPUT_CHARACTERS

CONFIG = Path(__file__).with_name("overload.yaml")
NEIGHBOUR_TOKEN = "token-of-neighbour"
THINKING_SECONDS = 1
FLOOD_SECONDS = 60
OFFERS_PER_SECOND = 500
NEIGHBOUR_RUNS_PER_SECOND = 1
MEMORY_SAMPLES = 6
OVERSIZED_SAMPLES = 10
OVERSIZED_CHARACTERS = {"an input just over the limit": MAX_INPUT_CHARACTERS + 1, "a body of 10 MB": 10**7}


async def overload(folder: Path, scale: float) -> AsyncIterator[Figure]:
    rig = Rig(folder, max(MEMORY_SAMPLES, FLOOD_SECONDS * scale), CONFIG)
    rig.world.thinking_seconds = THINKING_SECONDS
    async with rig.running("embedded"):
        neighbour = partial(_run_seconds, rig, Api(rig.session, NEIGHBOUR_TOKEN))
        alone = await _pace(neighbour, NEIGHBOUR_RUNS_PER_SECOND, rig.seconds / 6)
        yield Figure("overload: memory before", rig.memory_mb(), "MB")

        began = time.perf_counter()
        offers, beside, memory = await asyncio.gather(
            _pace(partial(_offer, rig), OFFERS_PER_SECOND, rig.seconds),
            _pace(neighbour, NEIGHBOUR_RUNS_PER_SECOND, rig.seconds),
            _watch_memory(rig),
        )
        for figure in memory:
            yield figure
        accepted = [run_id for run_id, _ in offers if run_id]
        for run_id in accepted:
            await rig.api.finish(run_id)
        seconds = time.perf_counter() - began
        rig.world.check_ledger()
        yield Figure("overload: memory once all have completed", rig.memory_mb(), "MB")
        yield Figure("overload: offered", len(offers) / (max(at for _, at in offers) - began), "runs/s")
        yield Figure("overload: refused with 429", len(offers) - len(accepted), "runs")
        yield Figure("overload: accepted, and all completed", len(accepted), "runs")
        yield Figure("overload: the last completed after", seconds, "s")
        alone_ms, beside_ms = percentile_ms(alone, 50), percentile_ms(beside, 50)
        yield Figure("overload: second tenant alone, p50", alone_ms, "ms")
        yield Figure("overload: second tenant beside the flood, p50", beside_ms, "ms")
        yield Figure("overload: second tenant beside the flood, slowest", percentile_ms(beside, 100), "ms")
        yield Figure("overload: second tenant's p50, beside the flood against alone", beside_ms / alone_ms, "times")

        for name, characters in OVERSIZED_CHARACTERS.items():
            body = json.encode({"agent": "auto", "input": "x" * characters})
            took = [await _refusal_seconds(rig, body) for _ in range(OVERSIZED_SAMPLES)]
            yield Figure(f"refusing {name}, slowest of {OVERSIZED_SAMPLES}", percentile_ms(took, 100), "ms")


async def _pace[T](act: Callable[[], Coroutine[Any, Any, T]], per_second: float, seconds: float) -> list[T]:
    """Begin each at its own moment, whether or not the earlier ones have ended."""
    began, tasks = time.perf_counter(), []
    for number in range(round(per_second * seconds)):
        await asyncio.sleep(began + number / per_second - time.perf_counter())
        tasks.append(asyncio.create_task(act()))
    return await asyncio.gather(*tasks)


async def _offer(rig: Rig) -> tuple[str | None, float]:
    """The run's id unless it was refused, and when the answer came."""
    task = rig.world.new_task()
    if (run_id := await rig.api.offer("auto", task)) is None:
        rig.world.expect_nothing(task)
    return run_id, time.perf_counter()


async def _run_seconds(rig: Rig, api: Api) -> float:
    began = time.perf_counter()
    await api.run("auto", rig.world.new_task())
    return time.perf_counter() - began


async def _watch_memory(rig: Rig) -> list[Figure]:
    figures, gap = [], rig.seconds / MEMORY_SAMPLES
    for number in range(1, MEMORY_SAMPLES + 1):
        await asyncio.sleep(gap)
        figures.append(Figure(f"overload: memory after {number * gap:.0f} s", rig.memory_mb(), "MB"))
    return figures


async def _refusal_seconds(rig: Rig, body: bytes) -> float:
    began = time.perf_counter()
    if (status := await rig.api.status_for(body)) not in (413, 422):
        raise BenchmarkError(f"A request of {len(body):,} bytes was answered with {status}.")
    return time.perf_counter() - began
