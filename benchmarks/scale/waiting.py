"""What approvals cost while they wait: a server that holds many, beside one that holds none."""

import asyncio
import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from benchmarks.harness.load import IN_FLIGHT
from benchmarks.harness.rig import Rig
from benchmarks.job.idle import CALM_SECONDS
from benchmarks.scale.burden import ROUND_SECONDS, full_against_empty

APPROVALS = 100_000
PAGE_SIZE = 100
PAGE_SAMPLES = 50


async def waiting(folder: Path, scale: float) -> AsyncIterator[Figure]:
    count, seconds = max(2 * PAGE_SIZE, round(APPROVALS * scale)), max(1, ROUND_SECONDS * scale)
    name, empty, full = f"{count:,} waiting", Rig(folder / "empty", seconds), Rig(folder / "full", seconds)
    async with empty.running("embedded"), full.running("embedded"):
        await asyncio.sleep(CALM_SECONDS)
        idle_mb = full.memory_mb()
        await _fill(full, count)
        await asyncio.sleep(CALM_SECONDS)
        yield Figure(f"{name}: memory before, idle", idle_mb, "MB")
        yield Figure(f"{name}: memory above idle", full.memory_mb() - idle_mb, "MB")

        ids = await _pending_ids(full, count)
        for page, after in {"first": "", "last": ids[-PAGE_SIZE - 1]}.items():
            took = [await _page_seconds(full, after) for _ in range(PAGE_SAMPLES)]
            yield Figure(f"{name}: {page} page of {PAGE_SIZE}, p50", percentile_ms(took, 50), "ms")
            yield Figure(f"{name}: {page} page of {PAGE_SIZE}, slowest", percentile_ms(took, 100), "ms")

        async for figure in full_against_empty(name, full, empty):
            yield figure
        await _pending_ids(full, count)


async def _fill(rig: Rig, count: int) -> None:
    numbers = iter(range(count))

    async def work() -> None:
        for _ in numbers:
            task = rig.world.new_task(rounds=2)
            rig.world.expect_nothing(task)
            await rig.api.leave_waiting(task)

    await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))
    rig.world.check_ledger()


async def _pending_ids(rig: Rig, count: int) -> list[str]:
    ids: list[str] = []
    while page := await rig.api.pending(1000, after=ids[-1] if ids else ""):
        ids += page
    if not len(ids) == len(set(ids)) == count:
        raise BenchmarkError(f"{count:,} approvals should be waiting, and the list has {len(ids):,}.")
    return ids


async def _page_seconds(rig: Rig, after: str) -> float:
    began = time.perf_counter()
    if len(page := await rig.api.pending(PAGE_SIZE, after)) != PAGE_SIZE:
        raise BenchmarkError(f"A page of {PAGE_SIZE} approvals held {len(page)}.")
    return time.perf_counter() - began
