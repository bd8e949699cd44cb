"""One transaction on an SQLite file, in a thread. The file is never created, and no other can be attached."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from checkrein.config.tools.sql import with_markers
from checkrein.values import to_json
from checkrein_executor.messages import Outcome
from checkrein_executor.tools.runtime import TOO_LATE, Clock
from checkrein_executor.tools.sql.transaction import (
    COMMIT_IN_DOUBT,
    MAX_CONNECTIONS,
    MAX_ROWS_CHARACTERS,
    OWN_DATABASE,
    OWN_TABLE,
    TIMED_OUT,
    Rows,
    Transaction,
    changed,
    refused,
    unavailable,
)

MAX_COLUMNS = 250
STEPS_PER_LOOK_AT_CLOCK = 1000

_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL")


class Sqlite:
    def __init__(self, path: Path, clock: Clock) -> None:
        self._uri, self._clock = path.absolute().as_uri(), clock
        self._threads = ThreadPoolExecutor(MAX_CONNECTIONS, "sql")

    async def run(self, transaction: Transaction) -> Outcome:
        """SQLite cannot be stopped within a function, so a late read is left behind. A write is heard out."""
        outcome = asyncio.get_running_loop().run_in_executor(self._threads, self._run, transaction)
        try:
            return await asyncio.wait_for(
                outcome, transaction.deadline - self._clock() if transaction.read_only else None
            )
        except TimeoutError:
            return TIMED_OUT

    def _run(self, transaction: Transaction) -> Outcome:
        if (seconds := transaction.deadline - self._clock()) <= 0:
            return TOO_LATE
        uri, committing = f"{self._uri}?mode={'ro' if transaction.read_only else 'rw'}", False
        try:
            with closing(sqlite3.connect(uri, timeout=seconds, isolation_level=None, uri=True)) as connection:
                if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [OWN_TABLE]).fetchall():
                    return OWN_DATABASE
                _begin(connection, transaction)
                connection.set_progress_handler(lambda: self._clock() >= transaction.deadline, STEPS_PER_LOOK_AT_CLOCK)
                outcome = _execute(connection, transaction)
                if not transaction.read_only:
                    if self._clock() >= transaction.deadline:
                        return TOO_LATE
                    committing = True
                    connection.commit()
                return outcome
        except (sqlite3.Error, OverflowError) as error:
            return COMMIT_IN_DOUBT if committing else _failure(error)


def _begin(connection: sqlite3.Connection, transaction: Transaction) -> None:
    connection.text_factory = lambda text: text.decode(errors="replace")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    if transaction.read_only:
        # SQLite builds a row in this process, so these two bound its memory.
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ROWS_CHARACTERS)
        connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, MAX_COLUMNS)
        connection.executescript("PRAGMA query_only = ON; BEGIN")
    else:
        # With every lock taken now, a busy file cannot fail the commit and leave it in doubt.
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE")


def _execute(connection: sqlite3.Connection, transaction: Transaction) -> Outcome:
    statement = transaction.statement
    if values := {
        f"p{position}": to_json(value) if isinstance(value, dict | list) else value
        for position, value in enumerate(transaction.values, 1)
    }:
        statement = with_markers(statement, lambda position: f":p{position}")
    with closing(connection.execute(statement, values)) as cursor:
        if cursor.description is None:
            return changed(connection.execute("SELECT changes()").fetchone()[0])
        names, rows = [column[0] for column in cursor.description], Rows(transaction.max_rows)
        for row in cursor:
            rows.add(zip(names, row, strict=True))
            if rows.truncated and transaction.read_only:
                break
        return rows.outcome()


def _failure(error: Exception) -> Outcome:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_INTERRUPT":
        return TIMED_OUT
    return unavailable(code) if code.startswith(_PASSING) else refused(str(error))
