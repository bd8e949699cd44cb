"""From kill -9, with idempotent writes in flight, until every run has completed."""

import asyncio
import time
from collections.abc import AsyncIterator

import psutil

from benchmarks.harness.api import PATIENCE_SECONDS, POLL_SECONDS
from benchmarks.harness.figures import BenchmarkError, Figure
from benchmarks.harness.rig import Rig

WRITES = 50


async def recovery(rig: Rig) -> AsyncIterator[Figure]:
    """The embedded server is started again at once. On Kafka the victim stays dead, and a second executor steps in."""
    if rig.kafka:
        rig.deploy({"executor": 2})
    run_ids = await _hold_writes(rig)
    victim = _busiest_executor(rig) if rig.kafka else 0

    began = time.perf_counter()
    rig.platform.kill("executor", victim)
    rig.world.answering.set()
    if not rig.kafka:
        await asyncio.to_thread(rig.platform.start, "executor")
    await asyncio.gather(*map(rig.api.finish, run_ids))
    seconds = time.perf_counter() - began

    resent = sum(len(keys) > 1 for keys in rig.world.refunds.values())
    rig.world.check_ledger(honour_keys=True)
    if not resent:
        raise BenchmarkError("The executor that was killed had no write in flight, so nothing was recovered.")
    yield Figure(f"kill -9, {WRITES} writes in flight: all completed after", seconds, "s")
    yield Figure(f"kill -9, {WRITES} writes in flight: re-sent, same key", resent, "writes")


async def _hold_writes(rig: Rig) -> list[str]:
    rig.world.answering.clear()
    run_ids = await asyncio.gather(*(rig.api.start("idempotent", rig.world.new_task()) for _ in range(WRITES)))
    async with asyncio.timeout(PATIENCE_SECONDS):
        while len(rig.world.refunds) < WRITES:  # noqa: ASYNC110 - This wait is not timed.
            await asyncio.sleep(POLL_SECONDS)
    return run_ids


def _busiest_executor(rig: Rig) -> int:
    connections = [
        sum(each.raddr[1:] == (rig.world.port,) for each in psutil.Process(executor.pid).net_connections())
        for executor in rig.platform.processes["executor"]
    ]
    return connections.index(max(connections))
