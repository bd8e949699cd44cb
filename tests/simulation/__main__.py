"""Run many seeds on all cores, or replay one."""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.world import outcome_of, simulate


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds to run (default: %(default)s)")
    parser.add_argument("--start", type=int, default=0, help="the first of them (default: %(default)s)")
    parser.add_argument("--seed", type=int, help="replay this seed alone, and print its story")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    if options.seed is not None:
        return replay(options.seed)
    return survey(range(options.start, options.start + options.seeds))


def replay(seed):
    story = simulate(seed)
    print(story)
    print(story.verdict() if story.broken else f"Seed {seed} kept every promise.")
    return bool(story.broken)


def survey(seeds):
    began, reached, failures = time.monotonic(), Counter(), 0
    with ProcessPoolExecutor() as pool:
        for done, (situations, verdict) in enumerate(pool.map(outcome_of, seeds, chunksize=25), 1):
            reached += situations
            if verdict:
                failures += 1
                print(verdict, flush=True)
            if done % 1000 == 0:
                print(f"{done:,} of {len(seeds):,} seeds", file=sys.stderr)
    for situation, count in sorted(reached.items()):
        print(f"{count:9,}  {situation}")
    seconds = time.monotonic() - began
    print(f"{len(seeds):,} seeds in {seconds:.0f} s ({len(seeds) / seconds:.1f} a second), of which {failures} failed.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
