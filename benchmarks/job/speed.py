"""The standard job under load: three model calls, one read and one write for each run."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from msgspec import json

from benchmarks.harness.api import PATIENCE_SECONDS
from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from benchmarks.harness.load import IN_FLIGHT, VARIANTS, WARM_UP_SHARE, Job, drive, metered
from benchmarks.harness.rig import Rig
from benchmarks.harness.topics import RETURNS_TOPIC, reading
from checkrein.messages import RUNS_TOPIC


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
    waiting: dict[str, asyncio.Future[Any]] = {}

    async def listen(consumer: AIOKafkaConsumer) -> None:
        async for record in consumer:
            run = json.decode(record.value)["data"]
            if run["cause"] and (ended := waiting.pop(run["cause"]["id"], None)):
                ended.set_result(run)

    async def job(task: str) -> str:
        ended = waiting[task] = asyncio.get_running_loop().create_future()
        event = {"specversion": "1.0", "type": "returned", "source": "/shop", "id": task, "data": {"input": task}}
        await producer.send_and_wait(RETURNS_TOPIC, json.encode(event))
        if (run := await asyncio.wait_for(ended, PATIENCE_SECONDS))["status"] != "completed":
            raise BenchmarkError(f"{run['id']} is {run['status']}: {run['detail']}")
        return str(run["id"])

    bootstrap = rig.kafka.bootstrap
    async with AIOKafkaProducer(bootstrap_servers=bootstrap) as producer, reading(bootstrap, RUNS_TOPIC) as consumer:
        listener = asyncio.create_task(listen(consumer))
        try:
            async for figure in _saturate(rig, "trigger", job):
                yield figure
        finally:
            listener.cancel()


async def _saturate(rig: Rig, name: str, job: Job) -> AsyncIterator[Figure]:
    await drive(rig, job, IN_FLIGHT, rig.seconds * WARM_UP_SHARE)
    load = await metered(rig, job, IN_FLIGHT, rig.seconds)
    yield Figure(f"{name}: {IN_FLIGHT} in flight", load.runs_per_second, "runs/s")
    for who, cpu_ms in load.cpu_ms_per_run.items():
        yield Figure(f"{name}: CPU per run, {who}", cpu_ms, "ms")
    yield Figure(f"{name}: peak memory, Checkrein", load.peak_mb, "MB")
