"""Finds the streams whose numbering has holes. The tallies spill to a temporary file, so memory stays flat."""

import sqlite3
from datetime import datetime

from msgspec import Struct

from checkrein.audit.lines import Envelope

MAX_TALLIES_IN_MEMORY = 10_000
MAX_GAPS_LISTED = 100

_CREATE = "CREATE TABLE streams (run_id, stream, found, first, last, time, PRIMARY KEY (run_id, stream)) WITHOUT ROWID"
_ADD = """INSERT INTO streams VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET found = found + excluded.found,
    first = min(first, excluded.first), last = max(last, excluded.last), time = max(time, excluded.time)"""
_FIND = """SELECT run_id, stream, last - iif(?, first, 1) + 1 - found AS missing, last, time, count(*) OVER ()
    FROM streams WHERE missing > 0 ORDER BY time LIMIT ?"""


class Gap(Struct):
    """`missing` of the numbers up to `last` never reached the audit service. `since` is in seconds of the epoch."""

    run_id: str | None
    stream: str
    missing: int
    last: int
    since: float


class Numbering:
    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], tuple[int, int, int, datetime]] = {}
        self._spilled = sqlite3.connect("")
        self._spilled.execute(_CREATE)

    def count(self, record: Envelope) -> None:
        key, number = (record.run_id or "", record.stream), record.number
        found, first, last, _ = self._tallies.get(key) or (0, number, number, None)
        self._tallies[key] = found + 1, min(first, number), max(last, number), record.time
        if len(self._tallies) >= MAX_TALLIES_IN_MEMORY:
            self._spill()

    def gaps(self, *, some_expired: bool) -> tuple[list[Gap], int]:
        """The oldest gaps, and how many there are. Once records have expired, a stream need not begin at 1."""
        self._spill()
        rows = self._spilled.execute(_FIND, (some_expired, MAX_GAPS_LISTED)).fetchall()
        return [Gap(run_id or None, *rest) for run_id, *rest, _ in rows], rows[0][-1] if rows else 0

    def close(self) -> None:
        self._spilled.close()

    def _spill(self) -> None:
        rows = (
            (*key, found, first, last, time.timestamp()) for key, (found, first, last, time) in self._tallies.items()
        )
        self._spilled.executemany(_ADD, rows)
        self._tallies.clear()
