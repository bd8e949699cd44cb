"""The embedded store: one file, which one process holds and one connection writes."""

import asyncio
import fcntl
import sqlite3
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from checkrein.errors import ConfigError, UnavailableError, summarize
from checkrein.settings import SQLITE_FILE
from checkrein.shell.database import ConflictError, Database
from checkrein.shell.driver import driver_of

# Handing a commit to a thread and back costs about as much as one that is this quick.
QUICK_COMMIT_SECONDS = 0.001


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
    """Statements run on the event loop. The commit waits for the disk in a thread, unless the last one was quick.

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
        self._commits_quickly = False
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
        self._driver = driver_of(self._writer)

    async def read[T](self, query: Callable[[Connection], T]) -> T:
        with self._translating():
            return query(self._reader)

    async def survey[T](self, query: Callable[[Connection], T]) -> T:
        with self._translating():
            return await asyncio.get_running_loop().run_in_executor(self._aside, query, self._surveyor)

    async def write[T](self, statements: Callable[[Connection], T]) -> T:
        with self._translating():
            try:
                self._driver.execute("BEGIN IMMEDIATE")
                result = statements(self._writer)
                if self._commits_quickly and not self._must_scrub:
                    self._commit()
                else:
                    await asyncio.get_running_loop().run_in_executor(self._committer, self._commit)
            except Exception:
                self._driver.rollback()
                raise
            return result

    def scrub(self) -> None:
        self._must_scrub = True

    def _commit(self) -> None:
        began = time.perf_counter()
        self._driver.commit()
        self._commits_quickly = time.perf_counter() - began < QUICK_COMMIT_SECONDS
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
    def _translating(self) -> Generator[None]:
        try:
            yield
        except (IntegrityError, sqlite3.IntegrityError) as error:
            raise ConflictError(summarize(getattr(error, "orig", error))) from None
        except DataError, sqlite3.DataError:
            raise
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            raise UnavailableError(f"the database {self._path} cannot be used: {cause}. Check its disk.") from None
