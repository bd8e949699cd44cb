"""What one run uses up, and so what 10,000 a second would. That is a multiplication, and an estimate."""

from collections.abc import AsyncIterator
from contextlib import nullcontext
from functools import partial

from benchmarks.harness.figures import Figure
from benchmarks.harness.load import HARNESS, IN_FLIGHT, WARM_UP_SHARE, drive, metered
from benchmarks.harness.rig import Rig, cpu_seconds
from benchmarks.harness.topics import reading, unread
from checkrein.shell.kafka.connection import OWN_TOPICS

RUNS_PER_SECOND = 10_000

# A unit for one run, the unit for all runs of a second, and how many of the first make one of the second.
_AT_SCALE = {"ms": ("cores", 1000), "bytes": ("MB/s", 1e6)}

Meters = dict[tuple[str, str], float]


async def cost(rig: Rig) -> AsyncIterator[Figure]:
    job = partial(rig.run, "auto")
    await drive(rig, job, IN_FLIGHT, rig.seconds * WARM_UP_SHARE)
    async with reading(rig.kafka.bootstrap, *OWN_TOPICS) if rig.kafka else nullcontext() as consumer:
        before = await _read_meters(rig)
        load = await metered(rig, job, IN_FLIGHT, rig.seconds / 2)
        used = {key: after - before[key] for key, after in (await _read_meters(rig)).items()}
        if consumer:
            records = await unread(consumer)
            used["Kafka records", "records"] = len(records)
            used["Kafka values", "bytes"] = sum(len(record.value) for record in records)
    each = {(f"CPU, {who}", "ms"): cpu_ms for who, cpu_ms in load.cpu_ms_per_run.items() if who != HARNESS}
    each |= {key: amount / len(load.took) for key, amount in used.items()}
    for (what, unit), amount in each.items():
        yield Figure(f"one run: {what}", amount, unit)
    for (what, unit), amount in each.items() if rig.kafka else ():
        large_unit, size = _AT_SCALE.get(unit, (f"{unit}/s", 1))
        yield Figure(f"estimate for {RUNS_PER_SECOND:,} runs/s: {what}", amount * RUNS_PER_SECOND / size, large_unit)


async def _read_meters(rig: Rig) -> Meters:
    rows = await rig.total("count(*)")
    meters: Meters = {
        ("rows kept", "rows"): rows,
        ("rows written, the outbox aside", "rows"): rows + await rig.total("sum(revision - 1)", "revision"),
        ("their bodies", "bytes"): await rig.stored_bytes(),
        ("growth of the database", "bytes"): await rig.database_bytes(),
    }
    if rig.postgres:
        [(log, commits)] = await rig.query("SELECT pg_current_wal_lsn() - '0/0', txid_current()")
        meters |= {("write-ahead log", "bytes"): float(log), ("commits", "commits"): commits}
        for service, replicas in rig.platform.processes.items():
            meters[f"CPU, of which {service}", "ms"] = 1000 * cpu_seconds(each.pid for each in replicas)
    return meters
