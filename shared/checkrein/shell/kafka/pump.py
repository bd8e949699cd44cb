"""Moves records from one Kafka consumer into the shell. An offset is committed only behind the database."""

import asyncio
import time
from contextlib import suppress
from typing import Any, NoReturn

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CorruptRecordException, KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from checkrein.messages import Message, Received, Record
from checkrein.shell.loop import Shell
from checkrein.shell.mail import Quarantined

OFFSET_COMMIT_SECONDS = 1.0
MAX_FETCHED_RECORDS = 1000
CAREFUL_SECONDS = 30
# Under a tenth of a second, after which the client would fetch on without the partitions that are still unread.
GATHERING_SECONDS = 0.05
GATHERED_RECORDS = 32

UNREADABLE = (UnicodeDecodeError, CorruptRecordException)
"""What the client raises for a record that it cannot take apart. It then drops the others that it had fetched."""

_UNREADABLE = "the record, or one before it in its producer's batch, is corrupt or has a header name that is not UTF-8"

Fetched = dict[TopicPartition, list[Received | Quarantined]]


async def pump(
    shell: Shell, service: str, consumer: AIOKafkaConsumer, starts: dict[int, int], *, careful: bool
) -> NoReturn:
    """Raises one of UNREADABLE. Start a fresh consumer then, `careful`, to find the record and get past it."""
    done: dict[TopicPartition, int] = {}
    commit_at, careful_until = 0.0, time.monotonic() + CAREFUL_SECONDS if careful else 0
    try:
        while True:
            # A paused consumer still polls, and so keeps its place in the group.
            is_full = any([await shell.process.services[service].is_full(topic) for topic in consumer.subscription()])
            (consumer.pause if is_full else consumer.resume)(*consumer.assignment())
            fetched = await _fetch(consumer, starts, careful=time.monotonic() < careful_until)
            messages: list[Message] = [message for group in fetched.values() for message in group]
            await shell.tell(service, messages)
            done |= {partition: group[-1].record.offset + 1 for partition, group in fetched.items()}
            if time.monotonic() >= commit_at:
                await _commit(consumer, done)
                commit_at = time.monotonic() + OFFSET_COMMIT_SECONDS
            # No run waits for a service that gathers, so it need not spend a commit on each of their steps.
            if shell.process.services[service].gathers and 0 < len(messages) < GATHERED_RECORDS:
                await asyncio.sleep(GATHERING_SECONDS)
    finally:
        await _commit(consumer, done)


async def _fetch(consumer: AIOKafkaConsumer, starts: dict[int, int], *, careful: bool) -> Fetched:
    try:
        if careful:
            return await _fetch_one(consumer)
        fetched = await consumer.getmany(timeout_ms=OFFSET_COMMIT_SECONDS * 1000, max_records=MAX_FETCHED_RECORDS)
        return {partition: [_received(record) for record in records] for partition, records in fetched.items()}
    except NoOffsetForPartitionError as error:
        consumer.seek(error.args[0], starts.get(error.args[0].partition, 0))
    except OffsetOutOfRangeError as error:
        await consumer.seek_to_beginning(*error.args[0])
    return {}


async def _fetch_one(consumer: AIOKafkaConsumer) -> Fetched:
    """One record from one partition, so that a failure has a known place and takes nothing else with it."""
    for partition in consumer.assignment():
        try:
            if fetched := await consumer.getmany(partition, max_records=1):
                return {partition: [_received(fetched[partition][0])]}
        except UNREADABLE:
            offset = await consumer.position(partition)
            consumer.seek(partition, offset + 1)
            return {
                partition: [Quarantined(Record(partition.topic, partition.partition, offset, 0, [], None), _UNREADABLE)]
            }
    await asyncio.sleep(0.02)
    return {}


async def _commit(consumer: AIOKafkaConsumer, done: dict[TopicPartition, int]) -> None:
    """An offset that is not committed only means that its records come again."""
    ours = {partition: offset for partition, offset in done.items() if partition in consumer.assignment()}
    done.clear()
    if ours:
        with suppress(KafkaError, TimeoutError):
            await asyncio.wait_for(consumer.commit(ours), OFFSET_COMMIT_SECONDS)


def _received(record: Any) -> Received:
    headers = list(record.headers)
    return Received(Record(record.topic, record.partition, record.offset, record.timestamp, headers, record.value))
