"""What the benchmarks' commands have in common."""

import argparse
import shutil
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import aiohttp

from benchmarks.harness.figures import BenchmarkError
from deploy.local import LocalError

FAILURES = (BenchmarkError, LocalError, aiohttp.ClientError, TimeoutError)


def explain(failure: Exception) -> str:
    return str(failure) or "A run did not end in time."


@contextmanager
def failures_explained(*hints: str) -> Generator[None]:
    try:
        yield
    except FAILURES as failure:
        sys.exit("\n".join([explain(failure), *hints]))


@contextmanager
def scratch_folder() -> Generator[Path]:
    """It is kept after a failure, for the logs in it. Its databases are not, since they can be very large."""
    folder = Path(mkdtemp(prefix="checkrein-bench-"))
    try:
        with failures_explained(f"The logs are in {folder}"):
            yield folder
    finally:
        for database in list(folder.rglob("checkrein.db*")):
            database.unlink()
    shutil.rmtree(folder)


def between(least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least < float(text) <= most:
            raise argparse.ArgumentTypeError(f"it must be above {least:,}, and {most:,} at most")
        return float(text)

    return number
