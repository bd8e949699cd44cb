"""`checkrein backup` and `checkrein restore`. A backup says that it is one, however it is put back."""

import asyncio
import os
import sqlite3
import time
from argparse import Namespace
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, inspect, select

from checkrein.errors import ConfigError
from checkrein.settings import SQLITE_FILE, Settings
from checkrein.shell.database import Database, open_database
from checkrein.shell.sqlite import Sqlite, hold_folder
from checkrein_cli.output.terminal import say
from checkrein_executor.tables import LINEAGE, TABLES
from checkrein_executor.witness import declare_backup, declare_restore

_HELD = "Calls that change something now wait for an operator: see `checkrein stops` and `checkrein calls`."


def back_up(options: Namespace) -> None:
    folder = _data_folder("Use pg_dump, or your provider's backups")
    if options.file.exists():
        raise ConfigError(f"{options.file} exists. Name a new file.")
    with _copy(folder / SQLITE_FILE, options.file.parent) as copy:
        asyncio.run(_declare(Sqlite(copy.parent), backup=True))
        _put(copy, options.file)
    say(f"Wrote {options.file}. It holds no keys, so keep a copy of {folder / 'keys'} too.")


def restore(options: Namespace) -> None:
    if options.file is None:
        asyncio.run(_declare(open_database(Settings.of_this_folder()), backup=False))
        say(f"The database is marked as restored. {_HELD}")
        return
    folder = _data_folder("Restore it with pg_restore, then run this without a file")
    with hold_folder(folder), _copy(options.file, folder) as copy:
        asyncio.run(_declare(Sqlite(copy.parent), backup=True))
        if present := sorted(folder.glob(f"{SQLITE_FILE}*")):
            (aside := folder / f"replaced-{time.time_ns()}").mkdir()
            for file in present:
                file.rename(aside / file.name)
            say(f"The database that was there is in {aside}.")
        _put(copy, folder / SQLITE_FILE)
    say(f"Restored {options.file}. {_HELD}")


def _data_folder(remedy: str) -> Path:
    settings = Settings.of_this_folder()
    if settings.database_url:
        raise ConfigError(f"CHECKREIN_DATABASE_URL is set, so the data is in PostgreSQL. {remedy}.")
    return settings.data_dir


@contextmanager
def _copy(source: Path, beside: Path) -> Generator[Path]:
    """A copy as of one instant, in a scratch folder, although a server may be writing to the source."""
    if not source.is_file():
        raise ConfigError(f"there is no file {source}. Check the name, and CHECKREIN_DATA_DIR.")
    try:
        with TemporaryDirectory(dir=beside) as scratch:
            (copy := Path(scratch, SQLITE_FILE)).touch(mode=0o600)
            with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as database:
                database.execute("VACUUM INTO ?", [str(copy)])
            yield copy
    except sqlite3.Error as error:
        raise ConfigError(f"{source} cannot be copied: {error}. Check that it is a whole Checkrein database.") from None
    except OSError as error:
        raise ConfigError(f"cannot write in {beside}: {error.strerror}. Choose another folder.") from None


def _put(copy: Path, place: Path) -> None:
    """The file appears whole or not at all, and outlasts a power cut."""
    copy.replace(place)
    os.fsync(folder := os.open(place.parent, os.O_RDONLY))
    os.close(folder)


async def _declare(database: Database, *, backup: bool) -> None:
    def statements(connection: Connection) -> None:
        if not inspect(connection).has_table(LINEAGE.name):
            raise ConfigError("this is not a database of Checkrein's executor. Check its name, and the role.")
        if not backup and (connection.scalar(select(func.max(TABLES.leases.c.expires_at))) or 0) > time.time():
            raise ConfigError("an executor is using this database. Stop it, wait 10 s, and try again.")
        (declare_backup if backup else declare_restore)(connection)

    try:
        await database.write(statements)
    finally:
        await database.close()
