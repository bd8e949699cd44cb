"""Kafka, as a business system uses it."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from msgspec import json

from benchmarks.harness.api import PATIENCE_SECONDS
from checkrein.messages import RUNS_TOPIC
from checkrein.shell.kafka.connection import OWN_TOPICS, PARTITIONS

RETURNS_TOPIC = "shop.returns"


async def create_returns_topic(bootstrap: str) -> None:
    async with _administering(bootstrap) as admin:
        await admin.create_topics([NewTopic(RETURNS_TOPIC, PARTITIONS, replication_factor=1)])


@asynccontextmanager
async def _administering(bootstrap: str) -> AsyncGenerator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap)
    await admin.start()
    try:
        yield admin
    finally:
        await admin.close()


@asynccontextmanager
async def reading(bootstrap: str, *topics: str) -> AsyncGenerator[AIOKafkaConsumer]:
    """A consumer of what is published on these topics of the platform's from now on."""
    partitions = [TopicPartition(topic, number) for topic in topics for number in range(PARTITIONS)]
    async with AIOKafkaConsumer(bootstrap_servers=bootstrap) as consumer:
        consumer.assign(partitions)
        for partition, end in (await consumer.end_offsets(partitions)).items():
            consumer.seek(partition, end)
        yield consumer


@asynccontextmanager
async def triggering(bootstrap: str) -> AsyncGenerator[Callable[[object], Awaitable[Any]]]:
    """Yields a function that publishes a business event with this data, and returns its run once Kafka tells of it."""
    waiting: dict[str, asyncio.Future[Any]] = {}

    async def listen() -> None:
        """It never pauses, or the consumer would wait half a second on the partitions that hold nothing."""
        async for record in consumer:
            run = json.decode(record.value)["data"]
            if run["cause"] and (ended := waiting.pop(run["cause"]["id"], None)):
                ended.set_result(run)

    async def trigger(data: object) -> Any:
        event = {"specversion": "1.0", "type": "returned", "source": "/shop", "id": (id := secrets.token_hex(8))}
        ended = waiting[id] = asyncio.get_running_loop().create_future()
        await producer.send_and_wait(RETURNS_TOPIC, json.encode(event | {"data": data}))
        return await asyncio.wait_for(ended, PATIENCE_SECONDS)

    async with AIOKafkaProducer(bootstrap_servers=bootstrap) as producer, reading(bootstrap, RUNS_TOPIC) as consumer:
        listener = asyncio.create_task(listen())
        try:
            yield trigger
        finally:
            listener.cancel()


async def unread(consumer: AIOKafkaConsumer) -> list[ConsumerRecord]:
    records = []
    for partition, end in (await consumer.end_offsets(list(consumer.assignment()))).items():
        while await consumer.position(partition) < end:
            records.append(await consumer.getone(partition))
    return records


async def keep_briefly(bootstrap: str, seconds: int) -> None:
    """Have the broker drop old records. These settings replace a topic's own, so the sync is restated."""
    settings = {"retention.ms": str(1000 * seconds), "segment.ms": str(1000 * seconds), "flush.messages": "1"}
    async with _administering(bootstrap) as admin:
        await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, settings) for topic in OWN_TOPICS])
