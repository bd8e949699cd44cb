"""What finished runs cost while they are kept. A few hundred are real, and the rest are copies of all their rows."""

import asyncio
import os
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.harness.figures import BenchmarkError, Figure
from benchmarks.harness.load import VARIANTS, drive
from benchmarks.harness.rig import Rig
from benchmarks.scale.burden import ROUND_SECONDS, full_against_empty

RUNS = 1_000_000
REAL_RUNS = 200
# Less than the 30 days after which the server would purge them.
HISTORY_SECONDS = 20 * 86400

_ID_LENGTH = 32
_RANDOM = "lower(hex(randomblob(length(r.{})/2)))"
# For each table: the run that a row belongs to, and the columns in which its copy differs.
_COPIED = {
    "planner_runs": ("id", {"id": "c.id"}),
    "planner_transcripts": ("run_id", {"run_id": "c.id"}),
    "planner_intakes": ("json_extract(CAST(body AS TEXT), '$.run_id')", {"id": _RANDOM.format("id")}),
    "executor_ledgers": ("id", {"id": "c.id"}),
    "payloads": ("run_id", {"id": "'payload_' || substr(c.id, 5)", "run_id": "c.id"}),
    "approval_requests": ("run_id", {"id": "'approval_' || substr(c.id, 5)", "run_id": "c.id"}),
    "audit_records": (
        f"substr(id, 1, {_ID_LENGTH})",
        {
            "id": f"c.id || substr(r.id, {_ID_LENGTH + 1})",
            "position": "(c.rowid - :copies - 1) * 100 + r.rowid % 100",
            "time": "c.time",
            "trace_id": _RANDOM.format("trace_id"),
            "opens": "iif(r.opens IS NULL, NULL, c.id)",
        },
    ),
}


async def stored(folder: Path, scale: float) -> AsyncIterator[Figure]:
    count, seconds = max(2 * REAL_RUNS, round(RUNS * scale)), ROUND_SECONDS * min(1, scale)
    name, empty, full = f"{count:,} stored", Rig(folder / "empty", seconds), Rig(folder / "full", seconds)
    async with empty.running("embedded"), full.running("embedded"):
        before = await full.database_bytes()
        for variant in VARIANTS:
            await drive(full, partial(full.run, variant), REAL_RUNS // len(VARIANTS), 0)
        if (needed := (await full.database_bytes() - before) * count / REAL_RUNS) > shutil.disk_usage(
            folder
        ).free / 1.2:
            raise BenchmarkError(
                f"{count:,} runs need {needed / 1e9:.0f} GB in {folder}. Set TMPDIR, or lower --scale."
            )
        full.platform.terminate("all")
        began = time.perf_counter()
        rows = await asyncio.to_thread(_multiply, full.sqlite_file, count - REAL_RUNS)
        yield Figure(f"{name}: filling the store", time.perf_counter() - began, "s")
        yield Figure(f"{name}: rows", rows, "rows")
        yield Figure(f"{name}: file", full.sqlite_file.stat().st_size / 1e6, "MB")

        began = time.perf_counter()
        full.platform.start("all")
        yield Figure(f"{name}: start, until ready", time.perf_counter() - began, "s")
        async for figure in full_against_empty(name, full, empty):
            yield figure
        if (await full.query("SELECT count(*) FROM planner_runs"))[0][0] < count:
            raise BenchmarkError("The store has lost runs, so it was not as full as it should have been.")


def _multiply(file: Path, copies: int) -> int:
    """Copies are spread over the past and inserted oldest first, as they would have come. Returns the rows added."""
    gap, rows = HISTORY_SECONDS / copies, 0
    given = {"copies": copies, "start": time.time() - 3600 - HISTORY_SECONDS, "gap": gap, "real": REAL_RUNS}
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF; PRAGMA cache_size=-1000000")
        database.execute("CREATE TEMP TABLE originals AS SELECT id FROM planner_runs")
        database.execute(
            """CREATE TEMP TABLE copies AS
            WITH RECURSIVE each(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM each WHERE n + 1 < :copies)
            SELECT o.id AS original, :start + n * :gap AS time,
                printf('run_%013x', CAST(1e6 * (:start + n * :gap) AS INTEGER)) || substr(o.id, -15) AS id
            FROM each CROSS JOIN originals o ON o.rowid = n % :real + 1""",
            given,
        )
        for table, (run, changed) in _COPIED.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(column, f"r.{column}") for column in columns)
            database.execute(f"CREATE TEMP TABLE real AS SELECT CAST({run} AS TEXT) AS original, * FROM {table}")
            database.execute("CREATE INDEX temp.real_by_run ON real (original)")
            copying = f"INSERT INTO {table} SELECT {values} FROM copies c CROSS JOIN real r ON r.original = c.original"
            if (added := database.execute(copying, given).rowcount) < copies // len(VARIANTS) - REAL_RUNS or not added:
                raise BenchmarkError(f"Only {added:,} rows of {table} were copied, for {copies:,} runs.")
            database.execute("DROP TABLE real")
            rows += added
    with file.open("rb") as written:
        os.fsync(written.fileno())  # Or the disk would still be busy with this during the measurement.
    return rows
