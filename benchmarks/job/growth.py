"""One long run: what it stores may grow in step with its rounds, and its messages not at all."""

import time
from collections.abc import AsyncIterator
from contextlib import nullcontext
from statistics import median

from benchmarks.harness.figures import BenchmarkError, Figure
from benchmarks.harness.rig import Rig
from benchmarks.harness.topics import reading, unread
from checkrein.shell.kafka.connection import OWN_TOPICS

ROUNDS = (100, 200, 1000)
MAX_STORED_RATIO = 2.5
# Counters and times in a message vary by a few digits.
MESSAGE_SLACK_BYTES = 32


async def growth(rig: Rig) -> AsyncIterator[Figure]:
    stored: dict[int, int] = {}
    largest: dict[int, int] = {}
    for rounds in ROUNDS:
        before = await rig.stored_bytes()
        async with reading(rig.kafka.bootstrap, *OWN_TOPICS) if rig.kafka else nullcontext() as consumer:
            began = time.perf_counter()
            run_id = await rig.api.run("auto", rig.world.new_task(rounds))
            yield Figure(f"{rounds} rounds: time", time.perf_counter() - began, "s")
            rig.world.check_ledger()
            await rig.api.await_record(run_id)
            stored[rounds] = await rig.stored_bytes() - before
            yield Figure(f"{rounds} rounds: stored", stored[rounds] / 1000, "kB")
            if consumer:
                largest[rounds] = max(len(record.value) for record in await unread(consumer))
                yield Figure(f"{rounds} rounds: largest Kafka message", largest[rounds], "bytes")
    for agent, kind in (("auto", "reads"), ("writing", "writes")):
        await rig.api.run(agent, rig.world.new_task(200))
        rig.world.check_ledger()
        seconds = list(rig.world.round_seconds)[-199:]
        yield Figure(f"200 {kind}: last 20 rounds over first 20", median(seconds[-20:]) / median(seconds[:20]), "times")
    if stored[200] > MAX_STORED_RATIO * stored[100]:
        raise BenchmarkError(f"200 rounds stored more than {MAX_STORED_RATIO} times what 100 did: {stored}.")
    if largest and max(largest.values()) > largest[100] + MESSAGE_SLACK_BYTES:
        raise BenchmarkError(f"The largest Kafka message grew with the rounds: {largest}.")
