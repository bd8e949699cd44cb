"""Measure Checkrein embedded, and as five processes on Kafka and PostgreSQL, against an instant scripted model."""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import asdict
from functools import partial
from pathlib import Path

import uvloop

from benchmarks.features.commands import commands
from benchmarks.features.evaluation import evaluation
from benchmarks.features.redaction import redaction
from benchmarks.features.replay import replay
from benchmarks.features.routing import routing
from benchmarks.features.rules import rules
from benchmarks.features.telemetry import telemetry
from benchmarks.features.tour.timing import features, features_on_kafka
from benchmarks.harness.command import FAILURES, between, explain, scratch_folder
from benchmarks.harness.figures import BenchmarkError, Figure, hardware, table
from benchmarks.harness.rig import MODES, Rig
from benchmarks.job.clients import clients
from benchmarks.job.cost import cost
from benchmarks.job.growth import growth
from benchmarks.job.idle import idle
from benchmarks.job.recovery import recovery
from benchmarks.job.speed import latency, streaming, throughput, trigger
from benchmarks.scale.audit import audit
from benchmarks.scale.console import console
from benchmarks.scale.overload import overload
from benchmarks.scale.scaling import scaling
from benchmarks.scale.stored import stored
from benchmarks.scale.waiting import waiting

# They share one platform, so the first must find it unused and the last may leave it broken.
JOB = {each.__name__: each for each in (idle, throughput, streaming, latency, trigger, clients, growth, cost, recovery)}
# These set up what they need themselves: `scaling` and `features_on_kafka` on Kafka, and the rest embedded.
SCALE = {each.__name__: each for each in (stored, scaling, waiting, audit, console, overload)}
FEATURES = {
    each.__name__: each
    for each in (features, features_on_kafka, commands, rules, redaction, replay, routing, evaluation, telemetry)
}

GROUPS = {"job": [*JOB], "scale": [*SCALE], "wide": [*FEATURES, "streaming", "trigger", "clients", "audit", "console"]}
GROUPS["all"] = [*JOB, *SCALE, *FEATURES]


class Session:
    """Figures are kept as they come, so that a failure leaves the earlier ones, and the later parts go on."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options, self._folder = options, folder
        self.columns: defaultdict[str, list[Figure]] = defaultdict(list)
        self.failures: list[str] = []

    def measure(self) -> None:
        wanted = {part for name in self._options.parts for part in GROUPS.get(name, [name])}
        if names := [name for name in JOB if name in wanted]:
            for mode in self._options.modes:
                self._attempt(mode, partial(self._measure_job, mode, names))
        for name, part in (SCALE | FEATURES).items():
            if name in wanted:
                mode = "kafka" if part in (scaling, features_on_kafka) else "embedded"
                self._attempt(name, partial(self._collect, mode, name, part(self._folder / name, self._options.scale)))

    def _attempt(self, name: str, measure: Callable[[], Coroutine[None, None, None]]) -> None:
        try:
            uvloop.run(measure())
        except FAILURES as failure:
            self.failures.append(f"{name}: {explain(failure)}")

    async def _measure_job(self, mode: str, names: list[str]) -> None:
        rig = Rig(self._folder / mode, self._options.seconds)
        async with rig.running(mode):
            for name in names:
                await self._collect(mode, name, JOB[name](rig))

    async def _collect(self, mode: str, name: str, part: AsyncIterator[Figure]) -> None:
        print(f"Measuring {mode}: {name}", file=sys.stderr)
        async for figure in part:
            self.columns[mode].append(figure)


def parse_options() -> argparse.Namespace:
    groups = [f"{name}: {' '.join(parts)}" for name, parts in GROUPS.items() if name != "all"]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["groups of parts, beside all:", *groups]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, names = parser.add_argument, [*GROUPS, *GROUPS["all"]]
    add("--parts", nargs="+", choices=names, default=["job"], metavar="PART", help="parts or groups (default: job)")
    add("--modes", nargs="+", choices=MODES, default=MODES, help="of the job's parts (default: both)")
    add("--seconds", type=between(0, 3600), default=8, help="how long each of their loads lasts (default: %(default)s)")
    add("--scale", type=between(0, 10), default=1, help="the size of the other parts (default: %(default)s)")
    add("--json", action="store_true", help="print JSON instead of a table")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with scratch_folder() as folder:
        session = Session(options, folder)
        session.measure()
        if options.json:
            report = {"hardware": hardware(), "figures": session.columns, "failures": session.failures}
            print(json.dumps(report, default=asdict, indent=2))
        elif session.columns:
            print(hardware(), table(session.columns), sep="\n\n")
        if session.failures:
            raise BenchmarkError("\n".join(session.failures))


if __name__ == "__main__":
    main()
