"""Kafka as another team's program sees it: plain aiokafka, and of Checkrein's only its AsyncAPI description."""

import asyncio
import json
from functools import cache

import jsonschema_rs
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from checkrein.api.asyncapi import describe_topics
from tests.e2e.api import eventually
from tests.world import call, script

STRUCTURED = [("content-type", b"application/cloudevents+json")]


def damaged(order, tool="email"):
    """The data of a return that makes the agent call one tool."""
    return {"reason": "damaged", "script": script(call(tool, order_id=order), key=order)}


def cloud_event(event_id, data, **attributes):
    event = {"specversion": "1.0", "type": "shop.returned", "source": "/shop", "id": event_id, "data": data}
    return json.dumps(event | attributes).encode()


@cache
def _described(topic):
    description = describe_topics()
    payloads = [message["payload"] for message in description["channels"][topic]["messages"].values()]
    return jsonschema_rs.Draft202012Validator({"oneOf": payloads, "components": description["components"]})


class Topics:
    """Each operation makes its own connection, so none is left over from before a broker's crash."""

    def __init__(self, bootstrap):
        self._bootstrap = bootstrap

    def create(self, *names):
        """Give each one partition, so that a record's neighbours are the records sent before and after it."""
        asyncio.run(self._create(names))

    def send(self, topic, value, headers=STRUCTURED, key=None):
        """Return where the record went, as (topic, partition, offset)."""
        return asyncio.run(self._send(topic, value, headers, key))

    def send_again(self, topic, records):
        """As a consumer whose offsets were reset would see them."""
        for each in records:
            asyncio.run(self._send(topic, each.value, list(each.headers), each.key, each.timestamp))

    def records(self, topic):
        return asyncio.run(self._read(topic))

    def events(self, topic):
        """Every CloudEvent that is on this public topic now. Each must be as it is described."""
        events = [json.loads(record.value) for record in self.records(topic)]
        for event in events:
            _described(topic).validate(event)
        return events

    def event(self, topic, kind, **data):
        """Wait for the first event of this type whose data has these fields."""

        def matches():
            return [
                each for each in self.events(topic) if each["type"] == kind and data.items() <= each["data"].items()
            ]

        return eventually(matches)[0]

    async def _create(self, names):
        admin = AIOKafkaAdminClient(bootstrap_servers=self._bootstrap)
        await admin.start()
        try:
            await admin.create_topics([NewTopic(name, num_partitions=1, replication_factor=1) for name in names])
        finally:
            await admin.close()

    async def _send(self, topic, value, headers, key, timestamp_ms=None):
        async with AIOKafkaProducer(bootstrap_servers=self._bootstrap) as producer:
            sent = await producer.send_and_wait(topic, value, key=key, headers=headers, timestamp_ms=timestamp_ms)
        return sent.topic, sent.partition, sent.offset

    async def _read(self, topic):
        options = {"bootstrap_servers": self._bootstrap, "auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
        records = []
        async with AIOKafkaConsumer(topic, **options) as consumer:
            ends = await consumer.end_offsets([TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)])
            for partition, end in ends.items():
                while await consumer.position(partition) < end:
                    records += (await consumer.getmany(partition, timeout_ms=100)).get(partition, [])
        return records
