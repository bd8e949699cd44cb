"""Measure Checkrein embedded, and as five processes on Kafka and PostgreSQL, against an instant scripted model."""

import argparse
import json
import shutil
import sys
from collections.abc import AsyncIterator
from dataclasses import asdict
from pathlib import Path
from tempfile import mkdtemp

import aiohttp
import uvloop

from benchmarks.features.evaluation import evaluation
from benchmarks.features.redaction import redaction
from benchmarks.features.replay import replay
from benchmarks.features.routing import routing
from benchmarks.features.rules import rules
from benchmarks.features.telemetry import telemetry
from benchmarks.harness.figures import BenchmarkError, Figure, hardware, table
from benchmarks.harness.rig import MODES, Rig
from benchmarks.job.clients import clients
from benchmarks.job.growth import growth
from benchmarks.job.idle import idle
from benchmarks.job.recovery import recovery
from benchmarks.job.speed import latency, streaming, throughput, trigger
from benchmarks.scale.audit import audit
from benchmarks.scale.console import console
from benchmarks.scale.overload import overload
from benchmarks.scale.waiting import waiting
from deploy.local import LocalError

# They share one platform, so the first must find it unused and the last may leave it broken.
PARTS = {part.__name__: part for part in (idle, throughput, streaming, latency, trigger, clients, growth, recovery)}
# These set up what they need themselves, and are embedded only.
LONG_PARTS = {
    part.__name__: part
    for part in (waiting, rules, redaction, replay, routing, evaluation, telemetry, audit, console, overload)
}


async def measure(mode: str, options: argparse.Namespace, folder: Path, figures: list[Figure]) -> None:
    """Append each figure as it comes, so that a failure leaves the earlier ones."""

    async def collect(name: str, part: AsyncIterator[Figure]) -> None:
        print(f"Measuring {mode}: {name}", file=sys.stderr)
        async for figure in part:
            figures.append(figure)

    if names := [name for name in PARTS if name in options.parts]:
        rig = Rig(folder / mode, options.seconds)
        async with rig.running(mode):
            for name in names:
                await collect(name, PARTS[name](rig))
    for name in LONG_PARTS:
        if name in options.parts and mode == "embedded":
            await collect(name, LONG_PARTS[name](folder / name, options.scale))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    every_part, long_parts = [*PARTS, *LONG_PARTS], ", ".join(LONG_PARTS)
    parser.add_argument(
        "--parts", nargs="+", choices=[*every_part, "all"], default=list(PARTS), help=f"default: all but {long_parts}"
    )
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="default: both")
    parser.add_argument("--seconds", type=float, default=10, help="how long each load lasts (default: %(default)s)")
    parser.add_argument("--scale", type=float, default=1, help=f"the size of {long_parts} (default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args()
    if not 0 < options.seconds <= 3600:
        parser.error("--seconds must be above 0, and 3600 at most")
    if not 0 < options.scale <= 10:
        parser.error("--scale must be above 0, and 10 at most")
    if "all" in options.parts:
        options.parts = every_part
    if PARTS.keys().isdisjoint(options.parts):
        if "embedded" not in options.modes:
            parser.error(f"{long_parts} are measured embedded only. Leave --modes out")
        options.modes = ["embedded"]
    return options


def main() -> None:
    options, folder = parse_options(), Path(mkdtemp(prefix="checkrein-bench-"))
    columns: dict[str, list[Figure]] = {mode: [] for mode in options.modes}
    failures = []
    for mode, figures in columns.items():
        try:
            uvloop.run(measure(mode, options, folder, figures))
        except (BenchmarkError, LocalError, aiohttp.ClientError, TimeoutError) as error:
            failures.append(f"{mode}: {str(error) or 'A run did not end in time.'}")
    if options.json:
        print(json.dumps({"hardware": hardware(), "figures": columns, "failures": failures}, default=asdict, indent=2))
    else:
        print(hardware(), table(columns), sep="\n\n")
    if failures:
        sys.exit("\n".join([*failures, f"The logs are in {folder}"]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
