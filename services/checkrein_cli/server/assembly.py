"""Puts the named services together in one process, and swaps their editions."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response

from checkrein.api.endpoints import ENDPOINTS, Endpoint
from checkrein.api.routes import View, entitled
from checkrein.config.loading import load_config
from checkrein.config.schema import Config
from checkrein.errors import ConfigError
from checkrein.protocols.outbound import Outbound
from checkrein.redaction import Redactor
from checkrein.redaction.logs import redact_logs
from checkrein.settings import STATEFUL, Settings
from checkrein.shell.config_records import ConfigRecorder
from checkrein.shell.database import open_database
from checkrein.shell.loop import LINGER_SECONDS, Shell
from checkrein.shell.migrate import upgrade
from checkrein.shell.step import usual_redactor
from checkrein.shell.store import Store
from checkrein.trust import keys
from checkrein_cli.server.editions import Edition, Parts
from checkrein_executor.witness import Witness
from checkrein_gateway import forwarding
from checkrein_gateway.console.door import Site

if TYPE_CHECKING:
    from checkrein.shell.kafka.connection import Kafka


@dataclass
class Assembly:
    """A gateway that runs alone has no shell and no editions. Its `config` is what its `site` signs people in by."""

    load: Callable[[], Config]
    """Reads the file. Raises ConfigError."""
    config: Config = field(default_factory=Config)
    shell: Shell | None = None
    kafka: Kafka | None = None
    views: dict[Endpoint, View] = field(default_factory=dict)
    upstreams: dict[str, forwarding.Upstream] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    parts: Parts | None = None
    recorder: ConfigRecorder | None = None
    site: Site | None = None
    editions: list[Edition] = field(default_factory=list)
    """The last is in force. Any others still have work under way."""

    @property
    def redactor(self) -> Redactor:
        return self.editions[-1].redactor if self.editions else usual_redactor()

    async def record_config(self, type: str = "config.loaded", **more: object) -> None:
        """Have each service record the config that is in force. The shell must be running."""
        if self.parts:
            self.recorder = self.recorder or ConfigRecorder(self.parts.shell, lambda: self.config)
            await self.recorder.record(type, **more)

    async def require_health(self) -> None:
        if self.shell:
            self.shell.require_health()
        await forwarding.require_health(self.upstreams.values())

    async def take_up(self, config: Config, tasks: asyncio.TaskGroup) -> None:
        """Put this config in force. Raises ConfigError or UnavailableError, and then changes nothing."""
        if self.parts is None:
            self.config = config
            return
        shell, old, new = self.parts.shell, self.editions[-1], await self.parts.open(config)
        async with AsyncExitStack() as unless_taken_up:
            unless_taken_up.push_async_callback(new.cleanup.aclose)
            if self.kafka:
                await self.kafka.prepare(shell, new.services)
            under_way = await shell.replace(new.services)
            shell.process.redactor = new.redactor
            unless_taken_up.pop_all()
        self.editions.append(new)
        self.config = config
        shell.once_done(under_way, partial(self._retire, old))
        if self.kafka:
            self.kafka.follow(shell, tasks)

    async def close(self) -> None:
        for edition in list(self.editions):
            await edition.cleanup.aclose()

    async def _retire(self, edition: Edition) -> None:
        await edition.cleanup.aclose()
        self.editions = [each for each in self.editions if each is not edition]

    async def answer(self, endpoint: Endpoint, request: Request) -> Response:
        """A read that has waited across a reload is not answered to a token which that reload has revoked."""
        response = await (edition := self.editions[-1]).views[endpoint](request)
        if edition is not self.editions[-1] and endpoint.method == "GET" and endpoint.roles:
            await entitled(endpoint, self.editions[-1].identify, request)
        return response


async def assemble(names: Collection[str], config_path: Path, settings: Settings, cleanup: AsyncExitStack) -> Assembly:
    """Raises ConfigError or UnavailableError. What it opens is closed by `cleanup`."""
    assembly, outbound = Assembly(partial(_load, config_path, names)), Outbound()
    cleanup.push_async_callback(outbound.close)
    redact_logs(lambda: assembly.redactor)
    if "gateway" in names:
        assembly.site = Site(lambda: assembly.config, outbound)
        urls = {name: settings.service_urls.get(name, ()) for name in STATEFUL if name not in names}
        assembly.upstreams = {name: forwarding.Upstream(name, urls[name], outbound) for name in urls}
        assembly.views = {each: assembly.upstreams[each.service].forward for each in ENDPOINTS if each.service in urls}
    if local := [name for name in STATEFUL if name in names]:
        await _add_services(assembly, local, settings, outbound, cleanup)
    elif await asyncio.to_thread(config_path.exists):  # Without it, the console signs people in by token only.
        assembly.config = assembly.load()
    return assembly


async def _add_services(
    assembly: Assembly, local: list[str], settings: Settings, outbound: Outbound, cleanup: AsyncExitStack
) -> None:
    is_split = len(local) < len(STATEFUL)
    if is_split and not (settings.kafka and settings.database_url):
        raise ConfigError(
            "services that run apart need Kafka and PostgreSQL. Set CHECKREIN_KAFKA and CHECKREIN_DATABASE_URL."
        )
    config = assembly.config = assembly.load()
    if config.triggers and not settings.kafka:
        assembly.warnings.append("triggers are idle, because CHECKREIN_KAFKA is not set")

    store = Store(open_database(settings))
    cleanup.push_async_callback(store.database.close)
    if "approval" in local and "executor" in local:
        keys.ensure_keys_unless_given(settings.data_dir)
    if settings.kafka:
        from checkrein.shell.kafka.connection import Kafka  # An embedded server starts faster without it.

        assembly.kafka = Kafka(settings.kafka, settings.kafka_security)
        cleanup.push_async_callback(assembly.kafka.close)
    publish = assembly.kafka.publish if assembly.kafka else None
    shell = assembly.shell = Shell([], store, publish, linger_seconds=LINGER_SECONDS if is_split else 0)
    shell.process.max_tasks = settings.max_tasks
    assembly.parts = Parts(local, settings, outbound, shell, Witness(store.database, assembly.kafka))
    assembly.editions.append(edition := await assembly.parts.open(config))
    cleanup.push_async_callback(assembly.close)
    await shell.replace(edition.services)
    shell.process.redactor = edition.redactor
    assembly.views |= {each: partial(assembly.answer, each) for each in edition.views}

    packages = {name: Path(str(files(f"checkrein_{name}"))) for name in local}
    await store.database.write(lambda connection: upgrade(connection, packages))
    if assembly.kafka:
        await assembly.kafka.connect()
    if "executor" in local:
        await assembly.parts.witness.check()


def _load(path: Path, names: Collection[str]) -> Config:
    config = load_config(path, names)
    if not (config.principals or config.oidc or set(names).isdisjoint(STATEFUL)):
        raise ConfigError(f"{path}:1: there are no principals, so nobody could use the server. Add one.")
    return config
