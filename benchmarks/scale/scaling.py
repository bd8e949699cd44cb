"""Whether services scale apart: 4, 2 and 1 executors with a slow tool, and likewise planners with a slow model."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.harness.figures import BenchmarkError, Figure
from benchmarks.harness.load import drive
from benchmarks.harness.rig import Rig

REPLICAS = (4, 2, 1)
TASKS_PER_REPLICA = 10
CALL_SECONDS = 1.0
CALLS_PER_RUN = {"executor": 2, "planner": 3}
RUNS_PER_TASK = 2
SAMPLE_SECONDS = 0.02
SETTLE_SECONDS = 3.5
WINDOW_SECONDS = 6


async def scaling(folder: Path, scale: float) -> AsyncIterator[Figure]:
    rig = Rig(folder, max(2 * CALL_SECONDS, WINDOW_SECONDS * scale))
    rig.variables = {"CHECKREIN_MAX_TASKS": str(TASKS_PER_REPLICA)}
    async with rig.running("kafka", dict.fromkeys(CALLS_PER_RUN, max(REPLICAS))):
        for service, calls in CALLS_PER_RUN.items():
            is_executor, rates = service == "executor", {}
            for count in REPLICAS:
                for replica, process in enumerate(rig.platform.processes[service]):
                    if replica >= count and process.running:
                        await asyncio.to_thread(rig.platform.terminate, service, replica)
                rig.world.tool_seconds = rig.world.thinking_seconds = 0
                await drive(
                    rig, partial(rig.run, "auto"), TASKS_PER_REPLICA, 0.5
                )  # It ends once partitions have moved.
                rig.world.tool_seconds, rig.world.thinking_seconds = (
                    (CALL_SECONDS, 0) if is_executor else (0, CALL_SECONDS)
                )
                rates[count] = await _calls_per_second(rig, count * TASKS_PER_REPLICA) / calls
            for count in sorted(REPLICAS):
                name, most = f"{service}s: {count}", count * TASKS_PER_REPLICA / CALL_SECONDS / calls
                yield Figure(f"{name}, throughput", rates[count], "runs/s")
                yield Figure(f"{name}, against one", rates[count] / rates[1], "times")
                yield Figure(f"{name}, of what its tasks allow", 100 * rates[count] / most, "%")


async def _calls_per_second(rig: Rig, tasks: int) -> float:
    """Counted at the target in mid-load, while more runs are in flight than there is room for.

    Calls come in waves, so the rate is taken from how many are under way on average, and not from those that end.
    """
    world, seconds = rig.world, SETTLE_SECONDS + rig.seconds
    world.most_delayed_at_once = 0
    load = asyncio.create_task(drive(rig, partial(rig.run, "auto"), RUNS_PER_TASK * tasks, seconds))
    await asyncio.sleep(SETTLE_SECONDS)
    under_way, end = [], time.perf_counter() + rig.seconds
    while time.perf_counter() < end:
        under_way.append(world.delayed_now)
        await asyncio.sleep(SAMPLE_SECONDS)
    await load
    if world.most_delayed_at_once > tasks:
        raise BenchmarkError(f"{world.most_delayed_at_once} calls were in flight, where there is room for {tasks}.")
    return mean(under_way) / CALL_SECONDS
