"""Measure Checkrein embedded, and as five processes on Kafka and PostgreSQL, against an instant scripted model."""

import argparse
import json
import shutil
import sys
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from tempfile import mkdtemp

import aiohttp
import uvloop

from benchmarks.clients import clients
from benchmarks.figures import BenchmarkError, Figure, hardware, table
from benchmarks.growth import growth
from benchmarks.idle import idle
from benchmarks.recovery import recovery
from benchmarks.rig import MODES, Rig
from benchmarks.speed import latency, throughput, trigger
from deploy.local import LocalError

# They share one platform, so the first must find it unused and the last may leave it broken.
PARTS = {part.__name__: part for part in (idle, throughput, latency, trigger, clients, growth, recovery)}


async def measure(mode: str, parts: Collection[str], folder: Path, seconds: float, figures: list[Figure]) -> None:
    """Append each figure as it comes, so that a failure leaves the earlier ones."""
    rig = Rig(folder / mode, seconds)
    async with rig.running(mode):
        for name in filter(parts.__contains__, PARTS):
            print(f"Measuring {mode}: {name}", file=sys.stderr)
            async for figure in PARTS[name](rig):
                figures.append(figure)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="default: both")
    parser.add_argument("--seconds", type=float, default=10, help="how long each load lasts (default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args()
    if not 0 < options.seconds <= 3600:
        parser.error("--seconds must be above 0, and 3600 at most")
    return options


def main() -> None:
    options, folder = parse_options(), Path(mkdtemp(prefix="checkrein-bench-"))
    columns: dict[str, list[Figure]] = {mode: [] for mode in options.modes}
    failures = []
    for mode, figures in columns.items():
        try:
            uvloop.run(measure(mode, options.parts, folder, options.seconds, figures))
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
