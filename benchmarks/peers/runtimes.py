"""The peers as real processes, with the settings under which each is fastest on two cores. All sync to disk."""

import asyncio
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from msgspec import json

from benchmarks.harness.api import PATIENCE_SECONDS
from benchmarks.harness.figures import BenchmarkError
from benchmarks.harness.rig import cpu_seconds, memory_mb, new_session
from benchmarks.harness.world import World
from benchmarks.peers import installing
from deploy.local import Postgres, Process, free_port
from deploy.local.processes import answers, is_free


class Peer(ABC):
    """`in_flight` is the load that gives its best throughput. No peer gates, redacts or keeps an audit record."""

    name: str
    in_flight: int

    def __init__(self, folder: Path, workers: int) -> None:
        self.world = World()
        self._folder, self._workers = folder, workers
        self._pids: list[int] = []
        self._asked: dict[str, asyncio.Future[str]] = {}
        self._stack = AsyncExitStack()

    @asynccontextmanager
    async def running(self) -> AsyncGenerator[None]:
        async with self._stack as stack:
            self._folder.mkdir(parents=True)
            await stack.enter_async_context(self.world.serving())
            desk = await stack.enter_async_context(RawTestServer(self._hear_request_for_approval, access_log=None))
            self._env = {"PATH": os.defpath, "WORLD_URL": f"http://127.0.0.1:{self.world.port}"}
            self._env["DESK_URL"] = str(desk.make_url("/"))
            self._session = await stack.enter_async_context(new_session())
            self._runs_at = dict.fromkeys(await self._start(), 0)
            yield

    async def run(self, variant: str, task: str) -> str:
        door = min(self._runs_at, key=self._runs_at.__getitem__)  # Taking turns would leave the quicker worker idle.
        key, reviewed = secrets.token_hex(16), variant == "approval"
        self._runs_at[door] += 1
        starting = self._post(f"{door}/Returns/run", {"task": task, "reviewed": reviewed}, {"Idempotency-Key": key})
        answer = (await asyncio.gather(starting, self._approve(door, task)))[0] if reviewed else await starting
        self._runs_at[door] -= 1
        if json.decode(answer) != "Refunded.":
            raise BenchmarkError(f"{self.name} answered {answer!r}.")
        return key

    async def await_record(self, run_id: str) -> None:
        """A peer has done all its work when it answers."""
        return

    def cpu_seconds(self) -> dict[str, float]:
        return {self.name: cpu_seconds(self._pids)}

    def memory_mb(self) -> float:
        return memory_mb(self._pids)

    @abstractmethod
    async def _start(self) -> list[str]:
        """Returns the addresses at which it takes runs."""

    @abstractmethod
    def _decision_path(self, handle: str) -> str: ...

    async def _approve(self, door: str, task: str) -> None:
        asked = self._asked.setdefault(task, asyncio.get_running_loop().create_future())
        handle = await asyncio.wait_for(asked, PATIENCE_SECONDS)
        await self._post(door + self._decision_path(handle), True)

    async def _hear_request_for_approval(self, request: web.BaseRequest) -> web.Response:
        asked = json.decode(await request.read())
        self._asked.pop(asked["task"]).set_result(asked["handle"])
        return web.Response()

    async def _post(self, url: str, body: object, headers: dict[str, str] | None = None) -> bytes:
        headers = {"Content-Type": "application/json", **(headers or {})}
        async with self._session.post(url, data=json.encode(body), headers=headers) as response:
            if not response.ok:
                raise BenchmarkError(f"{self.name} answered {url} with {response.status}: {await response.text()}")
            return await response.read()

    def _spawn(self, name: str, command: Sequence[str | Path], is_ready: Callable[[], bool]) -> Process:
        process = Process(command, self._folder / f"{name}.log", self._env, cwd=installing.PROGRAMS)
        self._stack.callback(process.kill)
        process.start()
        process.wait_until(is_ready)
        self._pids.append(process.pid)
        return process


class Restate(Peer):
    name, in_flight = "Restate", 256

    async def _start(self) -> list[str]:
        node, ingress, admin, worker = (free_port() for _ in range(4))
        settings = self._folder / "restate.toml"
        settings.write_text(f"""
            base-dir = "{self._folder / "data"}"
            default-num-partitions = 1
            disable-telemetry = true
            disable-prometheus = true
            log-filter = "warn"
            listen-mode = "tcp"
            bind-ip = "127.0.0.1"
            bind-port = {node}
            advertised-host = "127.0.0.1"
            ingress = {{bind-address = "127.0.0.1:{ingress}"}}
            admin = {{bind-address = "127.0.0.1:{admin}", disable-web-ui = true}}
        """)
        granian = "-m granian --interface asginl --http 2 --loop uvloop --no-ws --no-log --backpressure 8192"
        granian += f" --host 127.0.0.1 --port {worker} --workers {self._workers} on_restate:app"
        self._spawn("worker", [installing.python(), *granian.split()], lambda: not is_free(worker))
        command: list[str | Path] = [installing.restate_server(), "--config-file", settings]
        server = self._spawn("server", command, lambda: answers(admin, "/deployments"))
        await self._post(f"http://127.0.0.1:{admin}/deployments", {"uri": f"http://127.0.0.1:{worker}"})
        server.wait_until(lambda: answers(ingress, "/restate/health"))
        return [f"http://127.0.0.1:{ingress}"]

    def _decision_path(self, handle: str) -> str:
        return f"/restate/awakeables/{handle}/resolve"


class Library(Peer):
    """Workers that share a PostgreSQL database."""

    async def _start(self) -> list[str]:
        postgres = self._stack.enter_context(Postgres(self._folder))
        self._pids.append(postgres.pid)
        self._env["DATABASE_URL"] = postgres.url
        ports = [free_port() for _ in range(self._workers)]
        for port in ports:
            command: list[str | Path] = [installing.python(), f"on_{self.name.lower()}.py", str(port)]
            self._spawn(f"worker-{port}", command, partial(answers, port, "/"))
        return [f"http://127.0.0.1:{port}" for port in ports]

    def _decision_path(self, handle: str) -> str:
        return f"/decisions/{handle}"


class Dbos(Library):
    name, in_flight = "DBOS", 32


class LangGraph(Library):
    name, in_flight = "LangGraph", 16
