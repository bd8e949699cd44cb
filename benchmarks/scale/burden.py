"""The throughput of a server that holds much, beside that of one that holds nothing."""

from collections.abc import AsyncIterator
from functools import partial
from statistics import median

from benchmarks.harness.figures import Figure
from benchmarks.harness.load import IN_FLIGHT, VARIANTS, WARM_UP_SHARE, drive, in_turns, metered
from benchmarks.harness.rig import Rig

ROUNDS = 6
ROUND_SECONDS = 5


async def full_against_empty(name: str, full: Rig, empty: Rig) -> AsyncIterator[Figure]:
    for variant in VARIANTS:
        rates: dict[Rig, list[float]] = {empty: [], full: []}
        cpu_ms: dict[Rig, list[float]] = {empty: [], full: []}
        for rig in rates:
            await drive(rig, partial(rig.run, variant), IN_FLIGHT, rig.seconds * WARM_UP_SHARE)
        for rig in in_turns([empty, full], ROUNDS):
            load = await metered(rig, partial(rig.run, variant), IN_FLIGHT, rig.seconds)
            rates[rig].append(load.runs_per_second)
            cpu_ms[rig].append(load.cpu_ms_per_run["Checkrein"])
        for which, rig in (("empty", empty), ("full", full)):
            yield Figure(f"{name}: {variant}, on the {which} server", median(rates[rig]), "runs/s")
            yield Figure(f"{name}: {variant}, CPU per run on the {which} server", median(cpu_ms[rig]), "ms")
        shares = [100 * loaded / bare for bare, loaded in zip(rates[empty], rates[full], strict=True)]
        for which, pick in (("median", median(shares)), ("worst", min(shares)), ("best", max(shares))):
            yield Figure(f"{name}: {variant}, full against empty, {which} round", pick, "%")
