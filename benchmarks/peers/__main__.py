"""Run the refund job on Checkrein and its peers in alternating rounds, and print medians and ratios."""

import argparse
import sys
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import uvloop
from msgspec import json

from benchmarks.harness.command import between, failures_explained, scratch_folder
from benchmarks.harness.figures import hardware
from benchmarks.harness.load import IN_FLIGHT, System, in_turns
from benchmarks.harness.rig import Rig
from benchmarks.peers.installing import isolate
from benchmarks.peers.results import OURS, Comparison, Result
from benchmarks.peers.rows import ROWS, Row, play
from benchmarks.peers.runtimes import Peer

# Kafka's broker is slow until Java has compiled it.
WARM_UP_SHARE = {"embedded": 0.3, "kafka": 0.6}


async def compare(rows: list[Row], options: argparse.Namespace, folder: Path) -> list[Result]:
    """Each system is started afresh for its turn at these rows, since an idle one would slow the others."""
    kinds = {OURS: None} | {kind.name: kind for kind in rows[0].peers}
    results = [Result(row.mode, row.title, row.unit, {name: [] for name in kinds}) for row in rows]
    for turn, name in enumerate(in_turns(list(kinds), options.rounds)):
        print(f"Measuring {name}: {'; '.join(row.title for row in rows)}", file=sys.stderr)
        async with _running(kinds[name], rows[0], folder / str(turn)) as (system, usual_in_flight):
            for row, result in zip(rows, results, strict=True):
                in_flight = row.in_flight or usual_in_flight
                warm_up = replace(row, share=WARM_UP_SHARE[row.mode] * (row.share or 0.3), rounds=3, thinking_seconds=0)
                await play(warm_up, system, min(usual_in_flight, in_flight), options.seconds)
                result.rounds[name].append(await play(row, system, in_flight, options.seconds))
    return results


@asynccontextmanager
async def _running(kind: type[Peer] | None, row: Row, folder: Path) -> AsyncGenerator[tuple[System, int]]:
    """A peer, or else Checkrein, and the load that suits it."""
    if kind:
        async with (peer := kind(folder, row.workers)).running():
            yield peer, kind.in_flight
    else:
        async with (rig := Rig(folder, seconds=0)).running(row.mode):
            yield rig, IN_FLIGHT


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=3, metavar="N", help="default: 3")
    parser.add_argument("--seconds", type=between(0, 600), default=8, help="of each round of throughput (default: 8)")
    parser.add_argument("--output", type=Path, default=Path("build/comparison.json"), help="default: %(default)s")
    options = parser.parse_args()
    rows, comparison = [row for name, row in ROWS.items() if name in options.rows], Comparison(hardware(), [])
    with failures_explained():
        isolate(with_kafka=any(row.mode == "kafka" for row in rows))
    with scratch_folder() as folder:
        try:
            for (mode, workers), alike in groupby(rows, key=lambda row: (row.mode, row.workers)):
                comparison.results += uvloop.run(compare(list(alike), options, folder / f"{mode}-{workers}"))
        finally:
            print(comparison)
        options.output.parent.mkdir(parents=True, exist_ok=True)
        options.output.write_bytes(json.format(json.encode(comparison)) + b"\n")
        print(f"\nTo draw it: python -m benchmarks.peers.chart {options.output} > docs/comparison.svg")


if __name__ == "__main__":
    main()
