"""Kafka, as a business system uses it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from checkrein.shell.kafka import PARTITIONS

RETURNS_TOPIC = "shop.returns"


async def create_returns_topic(bootstrap: str) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap)
    await admin.start()
    try:
        await admin.create_topics([NewTopic(RETURNS_TOPIC, PARTITIONS, replication_factor=1)])
    finally:
        await admin.close()


@asynccontextmanager
async def reading(bootstrap: str, *topics: str) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer of what is published on these topics of the platform's from now on."""
    partitions = [TopicPartition(topic, number) for topic in topics for number in range(PARTITIONS)]
    async with AIOKafkaConsumer(bootstrap_servers=bootstrap) as consumer:
        consumer.assign(partitions)
        for partition, end in (await consumer.end_offsets(partitions)).items():
            consumer.seek(partition, end)
        yield consumer


async def largest_unread_bytes(consumer: AIOKafkaConsumer) -> int:
    largest = 0
    for partition, end in (await consumer.end_offsets(list(consumer.assignment()))).items():
        while await consumer.position(partition) < end:
            largest = max(largest, len((await consumer.getone(partition)).value))
    return largest
