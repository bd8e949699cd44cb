"""What is compared, and how each row is measured."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from benchmarks.harness.load import HARNESS, Load, System, metered
from benchmarks.peers.runtimes import Dbos, LangGraph, Peer, Restate

BURST_RUNS = 2000
LONG_ROUNDS = 200


@dataclass(frozen=True)
class Row:
    """With no `in_flight`, each system gets the load that suits it. A load lasts `share` of the given seconds."""

    title: str
    unit: str
    figure: Callable[[Load], float]
    variant: str = "auto"
    in_flight: int | None = None
    share: float = 1
    rounds: int = 3
    thinking_seconds: float = 0
    mode: str = "embedded"

    @property
    def peers(self) -> tuple[type[Peer], ...]:
        return (Restate,) if self.mode == "embedded" else (Dbos, LangGraph, Restate)

    @property
    def workers(self) -> int:
        """A peer's processes. A second one only slows a single run down."""
        return 1 if self.in_flight == 1 else 2


def _rate(load: Load) -> float:
    return load.runs_per_second


def _median_ms(load: Load) -> float:
    return 1000 * median(load.took)


def _seconds(load: Load) -> float:
    return max(load.took) if len(load.took) == 1 else load.seconds


_EMBEDDED = {
    # First, so that its peak memory is its own.
    "burst": Row(
        f"{BURST_RUNS:,} at once, 1 s model", "s", _seconds, in_flight=BURST_RUNS, share=0, thinking_seconds=1
    ),
    "auto": Row("throughput, auto", "runs/s", _rate),
    "approval": Row("throughput, approval", "runs/s", _rate, "approval"),
    "latency": Row("median latency, auto", "ms", _median_ms, in_flight=1, share=0.3),
    "approval-latency": Row("median latency, approval", "ms", _median_ms, "approval", in_flight=1, share=0.3),
    "long": Row(f"a run of {LONG_ROUNDS} rounds", "s", _seconds, in_flight=1, share=0, rounds=LONG_ROUNDS),
}
ROWS = _EMBEDDED | {f"kafka-{name}": replace(_EMBEDDED[name], mode="kafka") for name in ("auto", "approval", "latency")}


@dataclass(frozen=True)
class Round:
    """`cpu_ms` is for each run, with any database and broker, and without the load."""

    figure: float
    cpu_ms: float
    peak_mb: float


async def play(row: Row, system: System, in_flight: int, seconds: float) -> Round:
    system.world.thinking_seconds = row.thinking_seconds
    load = await metered(system, partial(system.run, row.variant), in_flight, seconds * row.share, row.rounds)
    cpu_ms = sum(spent for who, spent in load.cpu_ms_per_run.items() if who != HARNESS)
    return Round(row.figure(load), cpu_ms, load.peak_mb)
