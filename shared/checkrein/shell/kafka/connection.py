"""The connection to Kafka: its topics, a producer, and a consumer for each topic. Delivery is at least once."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    TopicAlreadyExistsError,
    for_code,
)
from faststream import AckPolicy
from faststream.kafka import KafkaBroker, Topic
from faststream.kafka.security import parse_security

from checkrein import messages
from checkrein.errors import UnavailableError, summarize
from checkrein.messages import inbox_topic
from checkrein.settings import STATEFUL, KafkaSecurity
from checkrein.shell.kafka.lag import records_behind
from checkrein.shell.kafka.pump import UNREADABLE, pump
from checkrein.shell.kafka.security import diagnose, secure
from checkrein.shell.loop import Shell
from checkrein.shell.mail import Subscribed
from checkrein.shell.service import Service
from checkrein.shell.state import Letter

PARTITIONS = 6
RETRY_SECONDS = 1.0
HEALTH_SECONDS = 2.0
REQUEST_SECONDS = 10
METADATA_SECONDS = 5

OWN_TOPICS = {
    *map(inbox_topic, STATEFUL),
    messages.RUNS_TOPIC,
    messages.APPROVALS_TOPIC,
    messages.DECISIONS_TOPIC,
    messages.DEAD_LETTERS_TOPIC,
    messages.CHECKPOINTS_TOPIC,
    messages.MARKS_TOPIC,
}
# The latest marks must outlast any idle time, so they are dropped by size alone.
# Confluent Cloud refuses segments under 50 MiB.
_RETENTION = {messages.MARKS_TOPIC: {"retention.ms": "-1", "retention.bytes": "16777216", "segment.bytes": "52428800"}}

log = logging.getLogger("checkrein")


class Kafka:
    def __init__(self, servers: str, given: KafkaSecurity) -> None:
        security = secure(given)
        self._servers, self._security = servers, parse_security(security)
        self._client: dict[str, Any] = {
            "bootstrap_servers": servers.replace(",", " ").split(),
            "request_timeout_ms": REQUEST_SECONDS * 1000,
            # A partition that has been added is read only once the consumers hear of it.
            "metadata_max_age_ms": METADATA_SECONDS * 1000,
        }
        # Not an idempotent producer: readers must recognise duplicates anyway, and that kind can fail for good.
        self._broker = KafkaBroker(**self._client, security=security, acks="all", client_id="checkrein", logger=None)
        self._observer = AIOKafkaConsumer(**self._client, **self._security, isolation_level="read_committed")
        self._starts: dict[tuple[str, str], dict[int, int]] = {}
        self._readers: dict[tuple[str, str], asyncio.Task[Any]] = {}
        self._watcher: asyncio.Task[Any] | None = None

    async def reach(self) -> set[str]:
        """Return the topics that this login may see. Raises UnavailableError."""
        async with self._explaining():
            await self._observer.start()
            return set(await self._observer.topics())

    async def connect(self) -> None:
        """Create the platform's topics unless they exist. Raises UnavailableError."""
        missing = OWN_TOPICS - await self.reach()
        async with self._explaining():
            await self._create(missing)
            await self._broker.connect()

    @asynccontextmanager
    async def _explaining(self) -> AsyncGenerator[None]:
        try:
            yield
        except KafkaConnectionError as error:
            cause = await diagnose(self._client["bootstrap_servers"], self._security)
            raise UnavailableError(self._explain(cause or error)) from None
        except (KafkaError, OSError, ValueError) as error:
            raise UnavailableError(self._explain(error)) from None

    async def publish(self, letters: list[Letter]) -> None:
        """Each is tried until the broker has acknowledged it."""
        while True:
            acknowledgements = [await self._send(letter) for letter in letters]
            letters = [
                letter for letter, sent in zip(letters, acknowledgements, strict=True) if not await _arrives(sent)
            ]
            if not letters:
                return
            await asyncio.sleep(RETRY_SECONDS)

    async def tail(self, topic: str, count: int) -> list[bytes]:
        """The values of each partition's last records. Raises UnavailableError."""
        # A consumer of its own would have to be closed, and over TLS that can take half a minute.
        consumer, values = self._observer, list[bytes]()
        try:
            async with asyncio.timeout(REQUEST_SECONDS * 3):
                while not (ends := await self._end_offsets(topic)):  # noqa: ASYNC110 - It has only just been created.
                    await asyncio.sleep(0.1)
                starts = await consumer.beginning_offsets([TopicPartition(topic, number) for number in ends])
                for partition, start in starts.items():
                    if start < (end := ends[partition.partition]):
                        consumer.assign([partition])
                        consumer.seek(partition, max(start, end - count))
                        while await consumer.position(partition) < end:
                            fetched = await consumer.getmany(partition, timeout_ms=100)
                            values += [record.value or b"" for record in fetched.get(partition, ())]
        except (KafkaError, OSError) as error:
            raise UnavailableError(self._explain(error)) from None
        finally:
            consumer.unsubscribe()
        return values

    async def subscribe(self, shell: Shell, tasks: asyncio.TaskGroup) -> None:
        """Feed the shell's services. On return, it is settled where each new business topic starts."""
        await self.prepare(shell, shell.process.services.values())
        self.follow(shell, tasks)
        self._watcher = tasks.create_task(self._watch_health(shell))

    async def prepare(self, shell: Shell, services: Iterable[Service]) -> None:
        """Settle where these services' new topics start, and leave those that they drop. Raises UnavailableError."""
        wanted = {}
        for name, topic in (
            (each.name, topic) for each in services for topic in (inbox_topic(each.name), *each.topics)
        ):
            starts = self._starts.get((name, topic), {})
            if topic not in OWN_TOPICS and (name, topic) not in self._starts:
                starts = await shell.ask(name, Subscribed(topic, await self._end_offsets(topic)))
            wanted[name, topic] = starts
        self._starts = wanted
        if dropped := [self._readers.pop(each) for each in self._readers.keys() - wanted.keys()]:
            for reader in dropped:
                reader.cancel()
            await asyncio.wait(dropped)

    def follow(self, shell: Shell, tasks: asyncio.TaskGroup) -> None:
        """Read each topic that was prepared, unless it is being read."""
        for (service, topic), starts in self._starts.items():
            if (service, topic) not in self._readers:
                self._readers[service, topic] = tasks.create_task(self._read(shell, service, topic, starts))

    async def lag(self) -> dict[tuple[str, str], int]:
        """How many records each service has yet to commit, by service and topic. Raises UnavailableError."""
        admin, lags = AIOKafkaAdminClient(**self._client, **self._security), {}
        try:
            await admin.start()
            for (service, topic), starts in self._starts.items():
                group, ends = _group(service, topic), await self._end_offsets(topic)
                lags[service, topic] = await records_behind(admin, self._observer, group, topic, ends, starts)
        except (KafkaError, OSError) as error:
            raise UnavailableError(self._explain(error)) from None
        finally:
            await admin.close()
        return lags

    def stop_reading(self) -> None:
        for task in filter(None, (*self._readers.values(), self._watcher)):
            task.cancel()

    async def close(self) -> None:
        with suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(REQUEST_SECONDS / 2):
                await self._observer.stop()
                await self._broker.stop()

    async def _send(self, letter: Letter) -> Awaitable[object] | None:
        value, key = bytes(letter.value), letter.key.encode()
        try:
            return await self._broker.publish(
                value, letter.topic, key=key, headers=letter.headers, correlation_id=letter.key, no_confirm=True
            )
        except KafkaError as error:
            log.debug("publishing to %s failed: %s", letter.topic, summarize(error))
            return None

    async def _create(self, topics: Iterable[str]) -> None:
        if not topics:
            return
        admin = AIOKafkaAdminClient(**self._client, **self._security)
        try:
            await admin.start()
            replicas = min(3, len((await admin.describe_cluster())["brokers"]))
            # Kafka acknowledges before it syncs. Either a second broker or the disk must have the record by then.
            durability = {"min.insync.replicas": "2"} if replicas == 3 else {"flush.messages": "1"}
            wanted = [
                NewTopic(topic, PARTITIONS, replicas, topic_configs=durability | _RETENTION.get(topic, {}))
                for topic in topics
            ]
            for topic, code, *_ in (await admin.create_topics(wanted)).topic_errors:
                if code not in (0, TopicAlreadyExistsError.errno):
                    raise for_code(code)(f"cannot create the topic {topic}")
        finally:
            await admin.close()

    async def _end_offsets(self, topic: str) -> dict[int, int]:
        try:
            cluster = (
                await self._observer._client.fetch_all_metadata()
            )  # The public calls tell of subscribed topics only.
            partitions = [TopicPartition(topic, number) for number in cluster.partitions_for_topic(topic) or ()]
            ends = await self._observer.end_offsets(partitions) if partitions else {}
        except KafkaError as error:
            raise UnavailableError(self._explain(error)) from None
        return {partition.partition: offset for partition, offset in ends.items()}

    async def _read(self, shell: Shell, service: str, topic: str, starts: dict[int, int]) -> NoReturn:
        # FastStream's own handlers would skip a batch that fails to parse, so its consumer is polled directly.
        subscriber = self._broker.subscriber(
            Topic(topic, declare=False),
            group_id=_group(service, topic),
            ack_policy=AckPolicy.MANUAL,
            auto_offset_reset="none" if starts else "earliest",
            isolation_level="read_committed",
            session_timeout_ms=6000,
            heartbeat_interval_ms=1000,
        )
        careful = False
        while True:
            try:
                await self._await_topic(topic)
                await subscriber.start()
                await pump(shell, service, subscriber.consumer, starts, careful=careful)
            except UNREADABLE:
                careful = True
            except (KafkaError, OSError) as error:
                log.warning("reading %s failed, and starts again: %s", topic, summarize(error))
            finally:
                with suppress(KafkaError, TimeoutError):
                    await asyncio.wait_for(subscriber.stop(), REQUEST_SECONDS / 2)
            await asyncio.sleep(RETRY_SECONDS)

    async def _await_topic(self, topic: str) -> None:
        """Subscribing could create a business topic, and that is its owner's to do."""
        if topic not in await self._observer.topics():
            if topic not in OWN_TOPICS:
                log.warning("the topic %s does not exist. It will be read from its start once it does.", topic)
            while topic not in await self._observer.topics():  # noqa: ASYNC110 - Kafka sends no word of a new topic.
                await asyncio.sleep(RETRY_SECONDS)

    async def _watch_health(self, shell: Shell) -> NoReturn:
        while True:
            try:
                await asyncio.wait_for(self._observer.topics(), REQUEST_SECONDS * 1.5)
            except (KafkaError, OSError) as error:
                shell.note_trouble("broker", self._explain(error))
            else:
                shell.note_trouble("broker", None)
            await asyncio.sleep(HEALTH_SECONDS)

    def _explain(self, error: Exception) -> str:
        remedy = "Check that it runs, and CHECKREIN_KAFKA with its TLS and SASL variables"
        return f"the Kafka broker at {self._servers} cannot be used ({summarize(error)}). {remedy}."


async def _arrives(sent: Awaitable[object] | None) -> bool:
    try:
        return sent is not None and bool(await sent)
    except KafkaError as error:
        log.debug("publishing failed: %s", summarize(error))
        return False


def _group(service: str, topic: str) -> str:
    return topic if topic == inbox_topic(service) else f"checkrein.{service}.{topic}"
