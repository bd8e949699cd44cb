"""Kafka, as a business system uses it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from checkrein.shell.kafka.connection import OWN_TOPICS, PARTITIONS

RETURNS_TOPIC = "shop.returns"


async def create_returns_topic(bootstrap: str) -> None:
    async with _administering(bootstrap) as admin:
        await admin.create_topics([NewTopic(RETURNS_TOPIC, PARTITIONS, replication_factor=1)])


@asynccontextmanager
async def _administering(bootstrap: str) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap)
    await admin.start()
    try:
        yield admin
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
