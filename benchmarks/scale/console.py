"""The console's pages over a full store. A thousand runs are real, and the rest are copies of their rows."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import closing
from functools import partial
from pathlib import Path

import aiohttp

from benchmarks.harness.api import signed_in
from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from benchmarks.harness.rig import Rig

RUNS = 100_000
REAL_RUNS = 1000
AT_ONCE = 50
LONG_ROUNDS = 200
SAMPLES = 5

# How many characters at the start of each table's ids name the run or the approval.
_COPIED = {"planner_runs": 32, "executor_ledgers": 32, "approval_requests": 37, "audit_records": 32}


async def console(folder: Path, scale: float) -> AsyncIterator[Figure]:
    rig, copies = Rig(folder, seconds=1), round(RUNS * scale / REAL_RUNS) - 1
    async with rig.running("embedded"):
        for _ in range(REAL_RUNS // AT_ONCE):
            await rig.api.leave_waiting(rig.world.new_task())
            await asyncio.gather(*(rig.api.run("approval", rig.world.new_task()) for _ in range(AT_ONCE - 1)))
        rig.platform.terminate("all")
        await asyncio.to_thread(_copy_rows, folder, copies)
        rig.platform.start("all")
        long = await rig.api.run("auto", rig.world.new_task(LONG_ROUNDS))
        [approval] = await rig.api.pending(1, after="")
        pages = {
            "inbox": "/",
            "card": f"/console/approvals/{approval}",
            "edit": f"/console/approvals/{approval}/edit",
            "runs": "/console/runs",
            "a search of runs that finds none": "/console/runs?q=nowhere",
            f"replay of {LONG_ROUNDS} rounds": f"/console/runs/{long}",
            "its last round": f"/console/runs/{long}/rounds/{LONG_ROUNDS}",
            "its rollback": f"/console/runs/{long}/rollback",
            "its test case": f"/console/runs/{long}/case",
            "needs attention": "/console/attention",
            "overview": "/console/overview?range=month",
            "agents and tools": "/console/policy",
            "audit": "/console/audit",
            "a search of the record that finds none": "/console/audit?principal=nobody",
        }
        async with signed_in(rig.platform.url, auto_decompress=False) as browser:
            load = partial(_load, browser)
            assets = [await load(f"/console/static/{name}") for name in ("console.css", "console.js", "icon.svg")]
            name, largest = f"console, {REAL_RUNS * (max(0, copies) + 1):,} runs", 0
            for page, address in pages.items():
                cpu_before = rig.cpu_seconds()["Checkrein"]
                seconds, sizes = zip(*[await load(address) for _ in range(SAMPLES)], strict=True)
                largest = max(largest, *sizes)
                yield Figure(f"{name}: {page}, slowest of {SAMPLES}", percentile_ms(seconds, 100), "ms")
                cpu_seconds = (rig.cpu_seconds()["Checkrein"] - cpu_before) / SAMPLES
                yield Figure(f"{name}: {page}, CPU", 1000 * cpu_seconds, "ms")
            yield Figure(f"{name}: largest first load", (largest + sum(size for _, size in assets)) / 1000, "kB")


async def _load(browser: aiohttp.ClientSession, address: str) -> tuple[float, int]:
    """The seconds that it took, and the bytes that travelled."""
    began = time.perf_counter()
    async with browser.get(address, allow_redirects=False) as response:
        size = len(await response.read())
    if response.status != 200:
        raise BenchmarkError(f"{address} was answered with {response.status}.")
    return time.perf_counter() - began, size


def _copy_rows(folder: Path, copies: int) -> None:
    """A copy differs in the last digits of its id. So all started within a minute, the worst case for the charts."""
    [file] = folder.glob("*/checkrein.db")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF; PRAGMA cache_size=-500000")
        database.execute("CREATE TEMP TABLE copies (mark)")
        database.executemany("INSERT INTO copies VALUES (?)", [(f"{number:08x}",) for number in range(copies)])
        for table, length in _COPIED.items():
            others = [row[1] for row in database.execute(f"PRAGMA table_info({table})")][1:]
            values = ", ".join(f"{name} - 60 * copies.rowid" if name == "time" else name for name in others)
            id = f"substr(id, 1, {length - 8}) || mark || substr(id, {length + 1})"
            database.execute(f"CREATE TEMP TABLE real_{table} AS SELECT * FROM {table} ORDER BY id")
            database.execute(f"INSERT OR IGNORE INTO {table} SELECT {id}, {values} FROM real_{table} CROSS JOIN copies")
