"""SQLite and PostgreSQL behind one interface. A write returns only once it would survive a power cut."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from sqlalchemy import Connection

from checkrein.errors import CheckreinError
from checkrein.settings import Settings


class ConflictError(CheckreinError):
    """Another process changed a row first. Nothing was written."""


class Database(ABC):
    """Both methods raise UnavailableError if the database is gone. A write may then still have been committed."""

    exclusive: bool
    """Whether no other process can write, so that what this one remembers stays true."""

    interruptions = 0
    """Grows with each failure and each new connection, after which the data may be that of a backup."""

    @abstractmethod
    async def read[T](self, query: Callable[[Connection], T]) -> T: ...

    async def survey[T](self, query: Callable[[Connection], T]) -> T:
        """A read that passes over many rows and returns few. It holds nothing else up."""
        return await self.read(query)

    @abstractmethod
    async def write[T](self, statements: Callable[[Connection], T]) -> T:
        """Run one transaction. Raises ConflictError."""

    def scrub(self) -> None:  # noqa: B027 - Only SQLite has files of its own.
        """Have the next write leave no trace, in the database's files, of what has been deleted."""

    @abstractmethod
    async def close(self) -> None: ...


def open_database(settings: Settings) -> Database:
    """Only the one that is used is imported, so that an embedded server does not wait for asyncpg at every start."""
    if settings.database_url:
        from checkrein.shell.postgres import Postgres

        return Postgres(settings.database_url)
    from checkrein.shell.sqlite import Sqlite

    return Sqlite(settings.data_dir)
