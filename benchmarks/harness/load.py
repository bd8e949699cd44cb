"""The load. It is the same for Checkrein and for a peer, and counts only if the ledger is exact afterwards."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from benchmarks.harness.world import World

VARIANTS = ("auto", "approval")
IN_FLIGHT = 256
WARM_UP_SHARE = 0.3
SAMPLE_SECONDS = 0.25
HARNESS = "load, model and shop"


# Takes a task to its end, and returns the run's id.
Job = Callable[[str], Awaitable[str]]


class System(Protocol):
    world: World

    async def run(self, variant: str, task: str) -> str: ...

    async def await_record(self, run_id: str) -> None:
        """Wait for whatever it still does for a run after answering."""

    def cpu_seconds(self) -> dict[str, float]: ...

    def memory_mb(self) -> float: ...


@dataclass(frozen=True)
class Load:
    took: list[float]
    seconds: float
    cpu_ms_per_run: dict[str, float]
    peak_mb: float

    @property
    def runs_per_second(self) -> float:
        return len(self.took) / self.seconds


async def drive(system: System, job: Job, in_flight: int, seconds: float, rounds: int = 3) -> list[float]:
    """Keep runs in flight for a while, let them end and be recorded, and return how long each took."""
    took: list[float] = []
    last_runs: list[str] = []
    end = time.perf_counter() + seconds

    async def work() -> None:
        while True:
            began = time.perf_counter()
            run_id = await job(system.world.new_task(rounds))
            took.append(time.perf_counter() - began)
            if time.perf_counter() >= end:
                last_runs.append(run_id)
                return

    await asyncio.gather(*(work() for _ in range(in_flight)))
    await system.await_record(last_runs[-1])
    system.world.check_ledger()
    return took


async def metered(system: System, job: Job, in_flight: int, seconds: float, rounds: int = 3) -> Load:
    """Drive it, and watch its CPU and memory meanwhile."""
    before, own_before, began = system.cpu_seconds(), time.process_time(), time.perf_counter()
    load, peak_mb = asyncio.create_task(drive(system, job, in_flight, seconds, rounds)), 0.0
    while not (await asyncio.wait([load], timeout=SAMPLE_SECONDS))[0]:
        peak_mb = max(peak_mb, system.memory_mb())
    took, elapsed = load.result(), time.perf_counter() - began
    spent = {who: after - before[who] for who, after in system.cpu_seconds().items()}
    spent[HARNESS] = time.process_time() - own_before
    cpu_ms = {who: 1000 * cpu_seconds / len(took) for who, cpu_seconds in spent.items()}
    return Load(took, elapsed, cpu_ms, max(peak_mb, system.memory_mb()))


def in_turns[T](contenders: Sequence[T], rounds: int) -> Iterator[T]:
    """Each goes once a round, and the order turns about, so that a drift of the machine favours none."""
    for number in range(rounds):
        yield from reversed(contenders) if number % 2 else contenders
