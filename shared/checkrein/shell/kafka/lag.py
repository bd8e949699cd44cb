"""How far a consumer group is behind. It is asked of the broker, so it is true of a paused or absent reader too."""

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupLoadInProgressError


async def records_behind(
    admin: AIOKafkaAdminClient,
    observer: AIOKafkaConsumer,
    group: str,
    topic: str,
    ends: dict[int, int],
    starts: dict[int, int],
) -> int:
    """A partition with no committed offset is read from `starts`. Records that retention has deleted do not count."""
    partitions = [TopicPartition(topic, number) for number in ends]
    if not partitions:
        return 0
    firsts = await observer.beginning_offsets(partitions)
    committed = await admin.list_consumer_group_offsets(group, partitions=partitions)
    if not committed:  # A broker that has just started says so for the whole group, and the client passes over that.
        raise GroupLoadInProgressError
    return sum(
        max(0, ends[each.partition] - max(firsts[each], committed[each].offset, starts.get(each.partition, 0)))
        for each in partitions
    )
