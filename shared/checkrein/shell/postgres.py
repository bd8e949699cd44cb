"""The store that processes share. A connection goes back to the pool only when it is known to be at rest."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import asyncpg
from sqlalchemy import URL, Connection, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import greenlet_spawn

from checkrein.errors import ConfigError, UnavailableError, summarize
from checkrein.shell.database import ConflictError, Database
from checkrein.shell.driver import driver_of

# While a table is small, one index looks as good as another. A plan that was kept would go on reading the wrong one.
PLAN_SECONDS = 3

_FAILURES = (
    DBAPIError,
    PoolTimeoutError,
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
_REFUSALS = (ConflictError, IntegrityError, asyncpg.PostgresError)
"""After one of these, no statement is under way."""


class Postgres(Database):
    exclusive = False

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
        except ArgumentError, ValueError:
            url = URL.create("unreadable")
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise ConfigError("CHECKREIN_DATABASE_URL must look like postgresql://user:password@host/database.")
        for name in ("sslrootcert", "sslcert", "sslkey"):  # asyncpg would not say which file it misses.
            if name in url.query and not Path(str(url.query[name])).is_file():
                raise ConfigError(f"{name} in CHECKREIN_DATABASE_URL is not a file. Give the path of a PEM file.")
        self._place = f"{url.host}:{url.port or 5432}/{url.database}"
        dsn = url.set(drivername="postgresql").render_as_string(hide_password=False)

        async def connect() -> Any:
            # The first setting takes a frozen process's row locks away; the second overrules a careless default.
            settings = {"idle_in_transaction_session_timeout": "5s", "synchronous_commit": "on"}
            # Every query has its index. A plan that was made while a table was small would go on scanning it.
            settings |= {"enable_seqscan": "off", "jit": "off"}
            connection = await asyncpg.connect(
                dsn, timeout=5, command_timeout=30, server_settings=settings, max_cached_statement_lifetime=PLAN_SECONDS
            )
            self.interruptions += 1
            return connection

        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=connect,
            pool_size=4,
            max_overflow=0,
            hide_parameters=True,
            isolation_level="AUTOCOMMIT",
            pool_reset_on_return=None,
        )
        event.listen(self._engine.sync_engine, "checkout", _refuse_if_closed)

    async def read[T](self, query: Callable[[Connection], T]) -> T:
        with self._translating():
            return await greenlet_spawn(self._use, query)

    async def write[T](self, statements: Callable[[Connection], T]) -> T:
        def transact(connection: Connection) -> T:
            connection.begin()  # Alembic then leaves the commit to us.
            _command(connection, "BEGIN")
            try:
                result = statements(connection)
            except _REFUSALS:
                _command(connection, "ROLLBACK")
                raise
            _command(connection, "COMMIT")
            return result

        return await self.read(transact)

    def _use[T](self, work: Callable[[Connection], T]) -> T:
        with self._engine.sync_engine.connect() as connection:
            driver = driver_of(connection)
            try:
                return work(connection)
            except _REFUSALS:
                raise
            except BaseException:  # It may be in the midst of a statement or a transaction, so it is not used again.
                driver.driver_connection.terminate()
                raise

    async def close(self) -> None:
        await self._engine.dispose()

    @contextmanager
    def _translating(self) -> Generator[None]:
        try:
            yield
        except _FAILURES as error:
            cause = getattr(error, "orig", error)
            category = (getattr(cause, "sqlstate", None) or "")[:2]
            if category in ("23", "40"):  # A broken constraint, or a deadlock.
                raise ConflictError(summarize(cause)) from None
            if category in ("22", "54"):  # A value that it cannot store. Waiting would not help.
                raise
            self.interruptions += 1
            message = f"the database at {self._place} cannot be used ({summarize(cause.__cause__ or cause)})"
            raise UnavailableError(f"{message}. Check that it runs, and CHECKREIN_DATABASE_URL.") from None


def _command(connection: Connection, sql: str) -> None:
    driver_of(connection).run_async(lambda asyncpg: asyncpg.execute(sql))


def _refuse_if_closed(connection: Any, *_: object) -> None:
    """After a restart of the database, the pool holds connections that know they are dead. It then makes new ones."""
    if connection.driver_connection.is_closed():
        raise DisconnectionError
