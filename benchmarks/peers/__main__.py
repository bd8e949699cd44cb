"""Run the refund job on Checkrein and its peers in alternating rounds, and print medians and ratios."""

import argparse
import sys
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import uvloop
from msgspec import json

from benchmarks.harness.command import between, failures_explained, scratch_folder
from benchmarks.harness.figures import hardware
from benchmarks.harness.load import IN_FLIGHT, System, in_turns
from benchmarks.harness.rig import MODES, Rig
from benchmarks.peers.installing import isolate
from benchmarks.peers.results import OURS, Comparison, Result
from benchmarks.peers.rows import ROWS, Row, play

# Kafka's broker is slow until Java has compiled it.
WARM_UP_SHARE = {"embedded": 0.3, "kafka": 0.6}


async def compare(rows: list[Row], options: argparse.Namespace, folder: Path, results: list[Result]) -> None:
    """The systems of a row all stay up, and each is idle while another has its turn."""
    rig = Rig(folder, options.seconds)
    async with rig.running(rows[0].mode):
        for workers, alike in groupby(rows, key=lambda row: row.workers):
            async with AsyncExitStack() as stack:
                systems: dict[str, tuple[System, int]] = {OURS: (rig, IN_FLIGHT)}
                for kind in rows[0].peers:
                    peer = kind(folder / f"{kind.name}-{workers}", workers)
                    await stack.enter_async_context(peer.running())
                    systems[kind.name] = peer, kind.in_flight
                for row in alike:
                    results.append(await _measure(row, systems, options))


async def _measure(row: Row, systems: dict[str, tuple[System, int]], options: argparse.Namespace) -> Result:
    print(f"Measuring {row.mode}: {row.title}", file=sys.stderr)
    warm_up = replace(row, share=WARM_UP_SHARE[row.mode] * (row.share or 0.3), rounds=3, thinking_seconds=0)
    for system, in_flight in systems.values():
        await play(warm_up, system, min(in_flight, row.in_flight or in_flight), options.seconds)
    result = Result(row.mode, row.title, row.unit, {name: [] for name in systems})
    for name in in_turns(list(systems), options.rounds):
        system, in_flight = systems[name]
        result.rounds[name].append(await play(row, system, row.in_flight or in_flight, options.seconds))
    return result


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
            for mode in MODES:
                if some := [row for row in rows if row.mode == mode]:
                    uvloop.run(compare(some, options, folder / mode, comparison.results))
        finally:
            print(comparison)
        options.output.parent.mkdir(parents=True, exist_ok=True)
        options.output.write_bytes(json.format(json.encode(comparison)) + b"\n")
        print(f"\nTo draw it: python -m benchmarks.peers.chart {options.output} > docs/comparison.svg")


if __name__ == "__main__":
    main()
