"""SQLite and PostgreSQL behind one interface. A write returns only once it would survive a power cut."""

import asyncio
import fcntl
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from sqlalchemy import URL, Connection, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, DisconnectionError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from checkrein.errors import CheckreinError, ConfigError, UnavailableError, summarize
from checkrein.settings import SQLITE_FILE, Settings

T = TypeVar("T")


class ConflictError(CheckreinError):
    """Another process changed a row first. Nothing was written."""


class Database(ABC):
    """Both methods raise UnavailableError if the database is gone. A write may then still have been committed."""

    exclusive: bool
    """Whether no other process can write, so that what this one remembers stays true."""

    interruptions = 0
    """Grows with each failure and each new connection, after which the data may be that of a backup."""

    @abstractmethod
    async def read(self, query: Callable[[Connection], T]) -> T: ...

    async def survey(self, query: Callable[[Connection], T]) -> T:
        """A read that passes over many rows and returns few. It holds nothing else up."""
        return await self.read(query)

    @abstractmethod
    async def write(self, statements: Callable[[Connection], T]) -> T:
        """Run one transaction. Raises ConflictError."""

    def scrub(self) -> None:  # noqa: B027 - Only SQLite has files of its own.
        """Have the next write leave no trace, in the database's files, of what has been deleted."""

    @abstractmethod
    async def close(self) -> None: ...


def open_database(settings: Settings) -> Database:
    return Postgres(settings.database_url) if settings.database_url else Sqlite(settings.data_dir)


def hold_folder(folder: Path) -> IO[str]:
    """Keep every other server out of a data folder, until the file that is returned is closed."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise ConfigError(f"another server is using {folder}. Stop it, or set CHECKREIN_DATA_DIR.") from None
    except OSError as error:
        raise ConfigError(f"cannot keep data in {folder}: {error.strerror}. Set CHECKREIN_DATA_DIR.") from None
    return lock


class Sqlite(Database):
    """Statements run on the event loop and only the commit, which waits for the disk, in a thread.

    A thread that ran statements would queue for the interpreter lock again after each row.
    """

    exclusive = True

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / SQLITE_FILE, hold_folder(folder)
        with suppress(OSError):  # It is there already, or SQLite says what is wrong.
            self._path.touch(mode=0o600, exist_ok=False)
        engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            poolclass=NullPool,
            connect_args={"check_same_thread": False, "isolation_level": None},
        )
        self._committer = ThreadPoolExecutor(1, "commit")
        self._aside, self._must_scrub = ThreadPoolExecutor(1, "survey"), False
        with self._translating():
            self._writer, self._reader, self._surveyor = engine.connect(), engine.connect(), engine.connect()
            for pragma in (
                "journal_mode=WAL",
                "synchronous=FULL",
                "fullfsync=ON",
                "cache_size=-8000",
                "secure_delete=ON",
            ):
                self._writer.exec_driver_sql(f"PRAGMA {pragma}").close()
            self._reader.exec_driver_sql("PRAGMA query_only=ON")

    async def read(self, query: Callable[[Connection], T]) -> T:
        with self._translating():
            return query(self._reader)

    async def survey(self, query: Callable[[Connection], T]) -> T:
        with self._translating():
            return await asyncio.get_running_loop().run_in_executor(self._aside, query, self._surveyor)

    async def write(self, statements: Callable[[Connection], T]) -> T:
        with self._translating():
            try:
                self._writer.exec_driver_sql("BEGIN IMMEDIATE")
                result = statements(self._writer)
                await asyncio.get_running_loop().run_in_executor(self._committer, self._commit)
            except Exception:
                self._writer.rollback()
                self._writer.connection.rollback()
                raise
            return result

    def scrub(self) -> None:
        self._must_scrub = True

    def _commit(self) -> None:
        self._writer.commit()
        if self._must_scrub:  # The write-ahead log holds earlier versions of pages. A long reader can keep it in use.
            self._must_scrub = bool(self._writer.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar())

    async def close(self) -> None:
        self._committer.shutdown()
        self._aside.shutdown()
        self._surveyor.close()
        self._reader.close()
        self._writer.close()
        self._lock.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError as error:
            raise ConflictError(summarize(error.orig or error)) from None
        except DataError:
            raise
        except (DBAPIError, sqlite3.OperationalError) as error:
            cause = getattr(error, "orig", error)
            raise UnavailableError(f"the database {self._path} cannot be used: {cause}. Check its disk.") from None


class Postgres(Database):
    exclusive = False

    def __init__(self, address: str) -> None:
        # Imported here, since an embedded server would pay for them at every start.
        import asyncpg
        from sqlalchemy.ext.asyncio import create_async_engine

        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = URL.create("unreadable")
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise ConfigError("CHECKREIN_DATABASE_URL must look like postgresql://user:password@host/database.")
        for name in ("sslrootcert", "sslcert", "sslkey"):  # asyncpg would not say which file it misses.
            if name in url.query and not Path(str(url.query[name])).is_file():
                raise ConfigError(f"{name} in CHECKREIN_DATABASE_URL is not a file. Give the path of a PEM file.")
        self._place = f"{url.host}:{url.port or 5432}/{url.database}"
        self._failures = (DBAPIError, PoolTimeoutError, OSError, asyncpg.PostgresError, asyncpg.InterfaceError)
        dsn = url.set(drivername="postgresql").render_as_string(hide_password=False)

        async def connect() -> Any:
            # The first setting takes a frozen process's row locks away; the second overrules a careless default.
            settings = {"idle_in_transaction_session_timeout": "5s", "synchronous_commit": "on"}
            # Every query has its index. A plan that was made while a table was small would go on scanning it.
            settings |= {"enable_seqscan": "off", "jit": "off"}
            connection = await asyncpg.connect(dsn, timeout=5, command_timeout=30, server_settings=settings)
            self.interruptions += 1
            return connection

        self._engine = create_async_engine(
            "postgresql+asyncpg://", async_creator=connect, pool_size=4, max_overflow=0, hide_parameters=True
        )
        event.listen(self._engine.sync_engine, "checkout", _refuse_if_closed)
        self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")

    async def read(self, query: Callable[[Connection], T]) -> T:
        with self._translating():
            async with self._reader.connect() as connection:
                return await connection.run_sync(query)

    async def write(self, statements: Callable[[Connection], T]) -> T:
        with self._translating():
            async with self._engine.begin() as connection:
                return await connection.run_sync(statements)

    async def close(self) -> None:
        await self._engine.dispose()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            cause = getattr(error, "orig", error)
            category = (getattr(cause, "sqlstate", None) or "")[:2]
            if category in ("23", "40"):  # A broken constraint, or a deadlock.
                raise ConflictError(summarize(cause)) from None
            if category in ("22", "54"):  # A value that it cannot store. Waiting would not help.
                raise
            self.interruptions += 1
            message = f"the database at {self._place} cannot be used ({summarize(cause.__cause__ or cause)})"
            raise UnavailableError(f"{message}. Check that it runs, and CHECKREIN_DATABASE_URL.") from None


def _refuse_if_closed(connection: Any, *_: object) -> None:
    """After a restart of the database, the pool holds connections that know they are dead. It then makes new ones."""
    if connection.driver_connection.is_closed():
        raise DisconnectionError
