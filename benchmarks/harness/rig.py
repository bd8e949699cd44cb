"""A running platform in one mode, with the meters that the benchmarks read."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

import aiohttp
import asyncpg
import psutil

from benchmarks.harness.api import Api
from benchmarks.harness.topics import create_returns_topic
from benchmarks.harness.world import World
from deploy.local import Kafka, Platform, Postgres, free_port

CONFIG = Path(__file__).with_name("checkrein.yaml")
MODES = ("embedded", "kafka")


class Rig:
    """`kafka` and `postgres` are None in embedded mode. `seconds` is how long a load lasts."""

    def __init__(self, folder: Path, seconds: float, config: Path = CONFIG) -> None:
        self.folder, self.seconds, self._config = folder, seconds, config
        self.world = World()
        self.kafka: Kafka | None = None
        self.postgres: Postgres | None = None
        self.variables: Mapping[str, str] = {}
        self._port = free_port()
        self._deployed = ExitStack()

    @asynccontextmanager
    async def running(self, mode: str, replicas: Mapping[str, int] | None = None) -> AsyncGenerator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.world.serving())
            if mode == "kafka":
                self.kafka = stack.enter_context(Kafka(self.folder / "kafka"))
                self.postgres = stack.enter_context(Postgres(self.folder))
                await create_returns_topic(self.kafka.bootstrap)
            stack.enter_context(self._deployed)
            self.deploy(replicas)
            self.session = await stack.enter_async_context(new_session(self.platform.url))
            self.api = Api(self.session)
            yield

    def deploy(self, replicas: Mapping[str, int] | None = None) -> None:
        """Start the platform, in place of the one that runs and on the same data."""
        self._deployed.close()
        env = {"WORLD_URL": f"http://127.0.0.1:{self.world.port}", **self.variables}
        kafka, database = (self.kafka.bootstrap, self.postgres.url) if self.kafka and self.postgres else (None, None)
        self.platform = Platform(self._config, self.folder, env, kafka, database, replicas, self._port)
        began = time.perf_counter()
        self._deployed.enter_context(self.platform)
        self.start_seconds = time.perf_counter() - began

    def cpu_seconds(self) -> dict[str, float]:
        spent = {"Checkrein": cpu_seconds(self.platform.pids)}
        if self.kafka and self.postgres:
            spent |= {"Kafka": cpu_seconds(self.kafka.pids), "PostgreSQL": cpu_seconds([self.postgres.pid])}
        return spent

    def memory_mb(self) -> float:
        """The resident memory of Checkrein's processes, summed."""
        return memory_mb(self.platform.pids)

    async def run(self, variant: str, task: str) -> str:
        return await self.api.run(variant, task)

    async def await_record(self, run_id: str) -> None:
        await self.api.await_record(run_id)

    @property
    def sqlite_file(self) -> Path:
        [file] = self.folder.glob("*/checkrein.db")
        return file

    async def stored_bytes(self) -> int:
        """The bodies of all rows, without indexes and free space."""
        return await self.total("sum(length(body))")

    async def total(self, aggregate: str, column: str = "body") -> int:
        """Add an aggregate up over the tables that have this column. Outboxes empty themselves, and are left out."""
        tables = await self.query(
            "SELECT table_name FROM information_schema.columns "
            f"WHERE table_schema = 'public' AND column_name = '{column}'"
            if self.postgres
            else f"SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = '{column}'"
        )
        sums = (f"(SELECT coalesce({aggregate}, 0) FROM {name})" for (name,) in tables if "outbox" not in name)
        [(total,)] = await self.query("SELECT " + " + ".join(sums))
        return int(total)

    async def database_bytes(self) -> int:
        """With indexes and free space, and without the write-ahead log."""
        [(size,)] = await self.query(
            "SELECT pg_database_size(current_database())"
            if self.postgres
            else "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        return int(size)

    async def query(self, sql: str) -> list[Any]:
        if self.postgres is None:
            return await asyncio.to_thread(self._query_sqlite, sql)
        connection = await asyncpg.connect(self.postgres.url)
        try:
            return list(await connection.fetch(sql))
        finally:
            await connection.close()

    def _query_sqlite(self, sql: str) -> list[Any]:
        with closing(sqlite3.connect(f"{self.sqlite_file.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(sql).fetchall()


def new_session(url: str | None = None) -> aiohttp.ClientSession:
    """Its connections rest for less long than a server's, so that no request meets one that is being closed."""
    return aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2))


def memory_mb(pids: Iterable[int]) -> float:
    return _summed(pids, lambda process: process.memory_info().rss / 1e6)


def cpu_seconds(pids: Iterable[int]) -> float:
    """User and system time, also of the children that have ended."""
    return _summed(pids, lambda process: sum(process.cpu_times()[:4]))


def _summed(pids: Iterable[int], read: Callable[[psutil.Process], float]) -> float:
    """Over these processes and all their children."""
    total = 0.0
    for parent in map(psutil.Process, pids):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += read(process)
    return total
