"""The two SQL tools: a statement with the arguments as its parameters, and a query that the model writes."""

from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

from checkrein.config.fields import EffectKind
from checkrein.config.tools.sql import Sql, parameter_names, server_of
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime
from checkrein_executor.tools.sql.sqlite import Sqlite
from checkrein_executor.tools.sql.transaction import Transaction


class StatementRuntime(Runtime):
    def __init__(self, sql: Sql, effect: EffectKind, folder: Path, clock: Clock) -> None:
        self._sql, self._read_only, self._clock = sql, effect == "read", clock
        self._transact = _database(sql, folder, clock)
        self.target = [sql.file or server_of(sql.database.get_secret_value()), sql.statement]

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        statement, values = self._statement(attempt.arguments)
        if self._clock() >= attempt.deadline:
            yield TOO_LATE
        else:
            yield await self._transact(
                Transaction(statement, values, self._read_only, self._sql.max_rows, attempt.deadline)
            )

    def _statement(self, arguments: dict[str, Any]) -> tuple[str, list[Any]]:
        statement = (self._sql.statement or "").rstrip("; \n")
        return statement, [arguments.get(name) for name in parameter_names(statement)]


class QueryRuntime(StatementRuntime):
    def __init__(self, sql: Sql, effect: EffectKind, folder: Path, clock: Clock) -> None:
        from checkrein_executor.tools.sql.queries import QueryGuard  # Only this tool needs the extra.

        super().__init__(sql, effect, folder, clock)
        self._guard = QueryGuard("sqlite" if sql.file else "postgres", sql.tables or [])

    def check(self, arguments: dict[str, Any]) -> None:
        self._statement(arguments)

    def _statement(self, arguments: dict[str, Any]) -> tuple[str, list[Any]]:
        return self._guard.vetted(arguments["query"]), []


def _database(sql: Sql, folder: Path, clock: Clock) -> Callable[[Transaction], Awaitable[Outcome]]:
    if sql.file:
        return Sqlite(folder / sql.file, clock).run
    from checkrein_executor.tools.sql.postgres import Postgres  # An embedded server starts faster without asyncpg.

    return Postgres(sql.database.get_secret_value(), clock).run
