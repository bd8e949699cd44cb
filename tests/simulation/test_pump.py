"""How a topic's records are handed to the shell, on virtual time."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

from aiokafka import TopicPartition

from checkrein.messages import Recorded
from checkrein.shell.kafka.pump import GATHERED_RECORDS, GATHERING_SECONDS, pump
from tests.simulation.loop import VirtualLoop

ARRIVALS = 100
GAP_SECONDS = GATHERING_SECONDS / 10


def record_at(offset):
    return SimpleNamespace(topic="topic", partition=0, offset=offset, timestamp=0, headers=(), value=b"")


def batch_sizes(*, gathers, at_once):
    """Records arrive steadily, this many at once. All must reach the shell in order."""
    waiting, arrived, errors = [], asyncio.Event(), []

    async def getmany(**_):
        await arrived.wait()
        arrived.clear()
        taken, waiting[:] = waiting[:], []
        return {TopicPartition("topic", 0): taken}

    service = SimpleNamespace(gathers=gathers, is_full=AsyncMock(return_value=False))
    shell = SimpleNamespace(process=SimpleNamespace(services={"it": service}), tell=AsyncMock())
    consumer = Mock(getmany=getmany, subscription=lambda: ["topic"], assignment=set)

    async def feed():
        pumping = asyncio.create_task(pump(shell, "it", consumer, {}, careful=False))
        for first in range(0, ARRIVALS * at_once, at_once):
            waiting.extend(map(record_at, range(first, first + at_once)))
            arrived.set()
            await asyncio.sleep(GAP_SECONDS)
        await asyncio.sleep(GATHERING_SECONDS)
        pumping.cancel()

    VirtualLoop(errors.append).run_until_complete(feed())
    batches = [told.args[1] for told in shell.tell.await_args_list]
    assert [message.record.offset for batch in batches for message in batch] == list(range(ARRIVALS * at_once))
    assert errors == []
    return [len(batch) for batch in batches]


def test_a_service_that_runs_wait_for_gets_each_record_at_once():
    assert batch_sizes(gathers=None, at_once=1) == [1] * ARRIVALS


def test_a_service_that_gathers_gets_a_trickle_in_few_batches():
    assert len(batch_sizes(gathers=Recorded, at_once=1)) <= ARRIVALS / 10 + 2


def test_a_busy_topic_is_read_without_pause():
    assert batch_sizes(gathers=Recorded, at_once=GATHERED_RECORDS) == [GATHERED_RECORDS] * ARRIVALS
