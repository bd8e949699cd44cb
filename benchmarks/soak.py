"""Keep an unbroken load up, and fail unless memory, latency and the outbox stay flat and the ledger exact."""

import argparse
import asyncio
import shutil
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import count
from pathlib import Path
from statistics import median

import uvloop

from benchmarks.harness.command import between, scratch_folder
from benchmarks.harness.figures import BenchmarkError, hardware, percentile_ms
from benchmarks.harness.load import IN_FLIGHT, VARIANTS
from benchmarks.harness.rig import CONFIG, MODES, Rig
from benchmarks.harness.topics import keep_briefly
from deploy.local import SERVICES

WINDOWS = 30
WARM_UP_WINDOWS = 6
# Runs and records are kept for this many windows, so that purging is part of the load and the disk does not fill.
KEPT_WINDOWS = 2
MIN_KEPT_SECONDS = 30
SAMPLE_SECONDS = 2
MIN_FREE_BYTES = 2e9

# How far the last third may lie above the first: times, plus an amount that is only noise.
ALLOWED_GROWTH = {"memory_mb": (1.1, 0), "p50_ms": (1.25, 2), "outbox": (2, 10), "record_lag_ms": (2, 1000)}

_OUTBOX_ROWS = "SELECT " + " + ".join(f"(SELECT count(*) FROM {each}_outbox)" for each in SERVICES if each != "gateway")
_HEADINGS = ("minute", "runs/s", "p50 ms", "p99 ms", "memory MB", "outbox", "record lag ms", "database MB")


@dataclass(frozen=True)
class Window:
    minute: float
    runs_per_second: float
    p50_ms: float
    p99_ms: float
    memory_mb: float
    outbox: float
    record_lag_ms: float
    database_mb: float


class Soak:
    """Half the runs need an approval. With a `rate` they start at that pace, as long as a lane is free."""

    def __init__(self, rig: Rig, rate: float | None) -> None:
        self._rig, self._rate = rig, rate
        self._numbers = count()
        self._took: list[float] = []
        self._last_run = ""
        self._began = self._next_start = self._counted_since = time.perf_counter()

    async def run(self) -> list[Window]:
        watching = asyncio.create_task(self._watch())
        try:
            await asyncio.gather(watching, *(self._keep_lane_busy(watching) for _ in range(IN_FLIGHT)))
        finally:
            watching.cancel()
        self._rig.world.check_ledger()
        return watching.result()

    async def _keep_lane_busy(self, watching: asyncio.Task[list[Window]]) -> None:
        while not watching.done():
            if self._rate:
                self._next_start = max(self._next_start + 1 / self._rate, time.perf_counter())
                if (await asyncio.wait([watching], timeout=self._next_start - time.perf_counter()))[0]:
                    return
            task, began = self._rig.world.new_task(), time.perf_counter()
            self._last_run = await self._rig.run(VARIANTS[next(self._numbers) % len(VARIANTS)], task)
            self._took.append(time.perf_counter() - began)
            self._rig.world.check_task(task)

    async def _watch(self) -> list[Window]:
        windows = []
        print(*(f"{heading:>13}" for heading in _HEADINGS))
        for number in range(1, WINDOWS + 1):
            windows.append(await self._window(self._began + number * self._rig.seconds))
            print(*(f"{value:13,.1f}" for value in astuple(windows[-1])), flush=True)
            if shutil.disk_usage(self._rig.folder).free < MIN_FREE_BYTES:
                raise BenchmarkError(f"The disk of {self._rig.folder} is nearly full. Make room, or set TMPDIR.")
        return windows

    async def _window(self, end: float) -> Window:
        rig, began, outbox = self._rig, self._counted_since, list[int]()
        while not self._took or not outbox or time.perf_counter() < end:
            outbox.append((await rig.query(_OUTBOX_ROWS))[0][0])
            await asyncio.sleep(min(SAMPLE_SECONDS, max(0.1, end - time.perf_counter())))
        ended, took, self._took = time.perf_counter(), self._took, []
        self._counted_since = ended
        await rig.await_record(self._last_run)
        return Window(
            minute=(ended - self._began) / 60,
            runs_per_second=len(took) / (ended - began),
            p50_ms=percentile_ms(took, 50),
            p99_ms=percentile_ms(took, 99),
            record_lag_ms=1000 * (time.perf_counter() - ended),
            memory_mb=rig.memory_mb(),
            outbox=max(outbox),
            database_mb=await rig.database_bytes() / 1e6,
        )


def growths(windows: Sequence[Window]) -> dict[str, tuple[float, float]]:
    """Each judged figure's median in the first and the last third of what follows the warm-up."""
    judged = windows[WARM_UP_WINDOWS:]
    first, last = judged[: len(judged) // 3], judged[-(len(judged) // 3) :]
    return {
        name: (median(getattr(each, name) for each in first), median(getattr(each, name) for each in last))
        for name in ALLOWED_GROWTH
    }


def judge(windows: Sequence[Window]) -> None:
    grown = []
    for name, (early, late) in growths(windows).items():
        times, noise = ALLOWED_GROWTH[name]
        print(f"{name}: {early:,.1f} early, {late:,.1f} late")
        grown += [name] if late > early * times + noise else []
    if grown:
        raise BenchmarkError(f"Not flat: {', '.join(grown)}.")
    print("Flat, and the ledger is exact.")


async def soak(folder: Path, mode: str, minutes: float, rate: float | None) -> list[Window]:
    seconds = 60 * minutes / WINDOWS
    kept, config = max(MIN_KEPT_SECONDS, round(KEPT_WINDOWS * seconds)), folder / CONFIG.name
    config.write_text(f"{CONFIG.read_text()}privacy: {{keep_runs: {kept}s}}\naudit: {{keep: {kept}s}}\n")
    rig = Rig(folder, seconds, config)
    rig.variables = {"CHECKREIN_LOG_LEVEL": "warning"}
    async with rig.running(mode):
        if rig.kafka:
            await keep_briefly(rig.kafka.bootstrap, kept)
        return await Soak(rig, rate).run()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--mode", choices=MODES, default="kafka", help="default: kafka, since only it has an outbox")
    parser.add_argument("--minutes", type=between(0, 7 * 24 * 60), default=30, help="default: %(default)s")
    parser.add_argument("--rate", type=between(0, 100_000), help="runs a second (default: as many as it takes)")
    options = parser.parse_args()
    print(hardware())
    with scratch_folder() as folder:
        judge(uvloop.run(soak(folder, options.mode, options.minutes, options.rate)))


if __name__ == "__main__":
    main()
