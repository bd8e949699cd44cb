"""One transaction on PostgreSQL. Arguments travel as text, so the server reads them as it would a literal."""

import asyncio
import json
from decimal import Decimal
from typing import Any

import asyncpg

from checkrein.config.tools.sql import with_markers
from checkrein.values import as_text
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
    by_name,
    changed,
    refused,
    unavailable,
)

ROWS_PER_FETCH = 20
MAX_TIMEOUT_MS = 2**31 - 1

_FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError, ValueError)
_PASSING = ("08", "40", "53", "55", "57", "58")  # Classes of SQLSTATE: connection, deadlock, resources, shutdown.
_row = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, object_pairs_hook=by_name)


class Postgres:
    def __init__(self, address: str, clock: Clock) -> None:
        self._address, self._clock, self._slots = address, clock, asyncio.Semaphore(MAX_CONNECTIONS)

    async def run(self, transaction: Transaction) -> Outcome:
        connection, committing = None, False
        try:
            async with asyncio.timeout(transaction.deadline - self._clock()), self._slots:
                connection = await asyncpg.connect(self._address, statement_cache_size=0)
                await self._begin(connection, transaction)
                if await connection.fetchval("SELECT true FROM pg_catalog.pg_class WHERE relname = $1", OWN_TABLE):
                    return OWN_DATABASE
                outcome = await (_read if transaction.read_only else _write)(connection, transaction)
                if transaction.read_only:
                    await connection.execute("ROLLBACK")
                elif self._clock() >= transaction.deadline:
                    return TOO_LATE
                else:
                    committing = True
                    await connection.execute("COMMIT")
                return outcome
        except _FAILURES as error:
            if committing:
                return COMMIT_IN_DOUBT
            return _failure(error) if connection else unavailable(type(error).__name__)
        finally:
            if connection:
                connection.terminate()

    async def _begin(self, connection: Any, transaction: Transaction) -> None:
        """The server keeps the deadline too, so that it frees its locks if this process dies or freezes."""
        milliseconds = min(max(1, int((transaction.deadline - self._clock()) * 1000)), MAX_TIMEOUT_MS)
        await connection.execute(
            f"BEGIN {'READ ONLY' if transaction.read_only else ''};"
            f"SET LOCAL statement_timeout = {milliseconds};"
            f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds};"
            "SET LOCAL standard_conforming_strings = on"
        )


async def _read(connection: Any, transaction: Transaction) -> Outcome:
    """The server writes each row as JSON and cuts it, so that no value of any size reaches this process."""
    statement, values = await _bound(connection, transaction)
    cut = f"SELECT left(to_json(result.*)::text, {MAX_ROWS_CHARACTERS + 1}) FROM (\n{statement}\n) AS result"
    rows = Rows(transaction.max_rows)
    async for (text,) in connection.cursor(f"{cut} LIMIT {rows.max_rows + 1}", *values, prefetch=ROWS_PER_FETCH):
        if len(text) > MAX_ROWS_CHARACTERS:
            rows.truncated = True
        else:
            try:
                rows.add(_row.decode(text).items())
            except RecursionError, ArithmeticError:
                return refused("a JSON value is out of range, or nested too deeply")
        if rows.truncated:
            break
    return rows.outcome()


async def _write(connection: Any, transaction: Transaction) -> Outcome:
    statement, values = await _bound(connection, transaction)
    prepared = await connection.prepare(statement)
    if not prepared.get_attributes():
        await prepared.fetch(*values)
        count = (prepared.get_statusmsg() or "").rpartition(" ")[2]
        return changed(int(count) if count.isdecimal() else 0)
    rows = Rows(transaction.max_rows)
    async for record in prepared.cursor(*values, prefetch=ROWS_PER_FETCH):  # To its end, since it may act row by row.
        rows.add(record.items())
    return rows.outcome()


async def _bound(connection: Any, transaction: Transaction) -> tuple[str, list[Any]]:
    """The statement with each parameter cast from text to the type that the server expects there, and those texts."""
    if not transaction.values:
        return transaction.statement, []
    prepared = await connection.prepare(with_markers(transaction.statement, lambda position: f"${position}"))
    types = await connection.fetchval(
        "SELECT array_agg(format_type(id, -1) ORDER BY n) FROM unnest($1::oid[]) WITH ORDINALITY AS each (id, n)",
        [parameter.oid for parameter in prepared.get_parameters()],
    )
    casts, texts = [], []
    for name, value in zip(types, transaction.values, strict=True):
        is_array = isinstance(value, list) and name.endswith("[]")
        casts.append(f"text{'[]' if is_array else ''}::{name}")
        texts.append([_as_text(item) for item in value] if is_array else _as_text(value))
    return with_markers(transaction.statement, lambda position: f"(${position}::{casts[position - 1]})"), texts


def _as_text(value: Any) -> str | None:
    return None if value is None else as_text(value)


def _failure(error: Exception) -> Outcome:
    if isinstance(error, TimeoutError | asyncpg.QueryCanceledError):
        return TIMED_OUT
    if isinstance(error, asyncpg.PostgresError) and not error.sqlstate.startswith(_PASSING):
        return refused(error.message or type(error).__name__)  # Without its detail, which can quote a whole row.
    if isinstance(error, ValueError):
        return refused("a value cannot be converted")
    return unavailable(type(error).__name__)
