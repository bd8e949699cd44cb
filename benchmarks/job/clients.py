"""How long a program waits for the SDK, and a person for the command."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable

from benchmarks.harness.api import SHOP_TOKEN
from benchmarks.harness.figures import Figure, percentile_ms
from benchmarks.harness.rig import Rig
from checkrein import Client
from deploy.local.platform import CHECKREIN
from deploy.local.processes import run

LISTED_RUNS = 20
SDK_SAMPLES = 200
CLI_SAMPLES = 9


async def clients(rig: Rig) -> AsyncIterator[Figure]:
    run_ids = await asyncio.gather(*(rig.api.run("auto", rig.world.new_task()) for _ in range(LISTED_RUNS)))
    rig.world.check_ledger()
    env = {**os.environ, "CHECKREIN_URL": rig.platform.url, "CHECKREIN_TOKEN": SHOP_TOKEN}
    with Client(rig.platform.url, SHOP_TOKEN) as client:
        actions: dict[str, tuple[Callable[[], object], int]] = {
            "SDK: read a run": (lambda: client.get_run(run_ids[0]), SDK_SAMPLES),
            f"SDK: list {LISTED_RUNS} runs": (lambda: client.list_runs(limit=LISTED_RUNS), SDK_SAMPLES),
            "checkrein --help": (lambda: run([CHECKREIN, "--help"]), CLI_SAMPLES),
            "checkrein runs": (lambda: run([CHECKREIN, "runs"], env=env, cwd=rig.folder), CLI_SAMPLES),
        }
        for name, (action, samples) in actions.items():
            yield Figure(f"{name}, p50", percentile_ms([_seconds(action) for _ in range(samples)], 50), "ms")


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
