"""What the platform costs when it has nothing to do."""

import asyncio
import time
from collections.abc import AsyncIterator

from benchmarks.harness.figures import Figure
from benchmarks.harness.rig import Rig

CALM_SECONDS = 2


async def idle(rig: Rig) -> AsyncIterator[Figure]:
    yield Figure("start on an empty database, until ready", rig.start_seconds, "s")
    await asyncio.sleep(CALM_SECONDS)
    before, began = rig.cpu_seconds(), time.perf_counter()
    await asyncio.sleep(rig.seconds)
    seconds = time.perf_counter() - began
    for who, after in rig.cpu_seconds().items():
        yield Figure(f"idle: CPU, {who}", 100 * (after - before[who]) / seconds, "% of a core")
    yield Figure("idle: memory, Checkrein", rig.memory_mb(), "MB")
