"""A running platform in one mode, with the meters that the benchmarks read."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress
from pathlib import Path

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
    async def running(self, mode: str) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.world.serving())
            if mode == "kafka":
                self.kafka = stack.enter_context(Kafka(self.folder / "kafka"))
                self.postgres = stack.enter_context(Postgres(self.folder))
                await create_returns_topic(self.kafka.bootstrap)
            stack.enter_context(self._deployed)
            self.deploy()
            # Shorter than the server's, so that no request meets a connection that is being closed.
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
            session = aiohttp.ClientSession(self.platform.url, connector=connector)
            self.session = await stack.enter_async_context(session)
            self.api = Api(session)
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
        spent = {"Checkrein": _cpu_seconds(self.platform.pids)}
        if self.kafka and self.postgres:
            spent |= {"Kafka": _cpu_seconds(self.kafka.pids), "PostgreSQL": _cpu_seconds([self.postgres.pid])}
        return spent

    def memory_mb(self) -> float:
        """The resident memory of Checkrein's processes, summed."""
        return sum(psutil.Process(pid).memory_info().rss for pid in self.platform.pids) / 1e6

    async def stored_bytes(self) -> int:
        """The bodies of all rows, without indexes and free space. Outboxes empty themselves, and are left out."""
        if self.postgres is None:
            return await asyncio.to_thread(self._sqlite_bytes)
        connection = await asyncpg.connect(self.postgres.url)
        try:
            tables = "SELECT table_name FROM information_schema.columns WHERE column_name = 'body'"
            return int(await connection.fetchval(_sum_of_bodies(await connection.fetch(tables))))
        finally:
            await connection.close()

    def _sqlite_bytes(self) -> int:
        [file] = self.folder.glob("*/checkrein.db")
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
            tables = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = 'body'"
            return int(connection.execute(_sum_of_bodies(connection.execute(tables))).fetchone()[0])


def _sum_of_bodies(tables: Iterable[tuple[str]]) -> str:
    sums = (f"(SELECT coalesce(sum(length(body)), 0) FROM {name})" for (name,) in tables if "outbox" not in name)
    return "SELECT " + " + ".join(sums)


def _cpu_seconds(pids: Iterable[int]) -> float:
    """Children count too, whether they still run or have ended."""
    total = 0.0
    for parent in map(psutil.Process, pids):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
    return total
