"""The standard job under load: three model calls, one read and one write for each run."""

from collections.abc import AsyncIterator
from functools import partial

from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from benchmarks.harness.load import IN_FLIGHT, VARIANTS, WARM_UP_SHARE, Job, drive, metered
from benchmarks.harness.rig import Rig
from benchmarks.harness.topics import triggering


async def throughput(rig: Rig) -> AsyncIterator[Figure]:
    for variant in VARIANTS:
        async for figure in _saturate(rig, variant, partial(rig.api.run, variant)):
            yield figure


async def streaming(rig: Rig) -> AsyncIterator[Figure]:
    """Each reply comes in fifty fragments, and each run is followed through its events."""
    async for figure in _saturate(rig, "streamed", rig.api.follow):
        yield figure


async def latency(rig: Rig) -> AsyncIterator[Figure]:
    for variant in VARIANTS:
        job = partial(rig.api.run, variant)
        await drive(rig, job, 1, rig.seconds * WARM_UP_SHARE / 2)
        took = await drive(rig, job, 1, rig.seconds / 2)
        for percent in (50, 99):
            yield Figure(f"{variant}: one run at a time, p{percent}", percentile_ms(took, percent), "ms")


async def trigger(rig: Rig) -> AsyncIterator[Figure]:
    """From a business event on Kafka to the run's final event on Kafka."""
    if rig.kafka is None:
        return

    async def job(task: str) -> str:
        if (run := await publish({"input": task}))["status"] != "completed":
            raise BenchmarkError(f"{run['id']} is {run['status']}: {run['detail']}")
        return str(run["id"])

    async with triggering(rig.kafka.bootstrap) as publish:
        async for figure in _saturate(rig, "trigger", job):
            yield figure


async def _saturate(rig: Rig, name: str, job: Job) -> AsyncIterator[Figure]:
    await drive(rig, job, IN_FLIGHT, rig.seconds * WARM_UP_SHARE)
    load = await metered(rig, job, IN_FLIGHT, rig.seconds)
    yield Figure(f"{name}: {IN_FLIGHT} in flight", load.runs_per_second, "runs/s")
    for who, cpu_ms in load.cpu_ms_per_run.items():
        yield Figure(f"{name}: CPU per run, {who}", cpu_ms, "ms")
    yield Figure(f"{name}: peak memory, Checkrein", load.peak_mb, "MB")
