"""Puts the named services together in one process. This is the only place that knows them all."""

from collections.abc import Collection
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from checkrein import keys
from checkrein.api.endpoints import ENDPOINTS, Endpoint
from checkrein.api.routes import View, view
from checkrein.api.tokens import Tokens
from checkrein.config.loading import load_config
from checkrein.config.schema import Config
from checkrein.errors import ConfigError
from checkrein.outbound import Outbound
from checkrein.settings import SERVICES, Settings
from checkrein.shell.database import open_database
from checkrein.shell.loop import Shell
from checkrein.shell.migrate import upgrade
from checkrein.shell.service import Service
from checkrein.shell.store import Store
from checkrein_approval import routes as approval_routes
from checkrein_approval.service import Approvals
from checkrein_audit import routes as audit_routes
from checkrein_audit.service import Audit
from checkrein_executor import routes as executor_routes
from checkrein_executor.service import Executor
from checkrein_gateway import forwarding
from checkrein_planner import routes as planner_routes
from checkrein_planner.service import Planner

if TYPE_CHECKING:
    from checkrein.shell.kafka import Kafka

STATEFUL = tuple(name for name in SERVICES if name != "gateway")


@dataclass
class Assembly:
    """A gateway that runs alone has no shell."""

    shell: Shell | None = None
    kafka: "Kafka | None" = None
    views: dict[Endpoint, View] = field(default_factory=dict)
    upstreams: dict[str, forwarding.Upstream] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    async def require_health(self) -> None:
        if self.shell:
            self.shell.require_health()
        await forwarding.require_health(self.upstreams.values())


async def assemble(names: Collection[str], config_path: Path, settings: Settings, cleanup: AsyncExitStack) -> Assembly:
    """Raises ConfigError or UnavailableError. What it opens is closed by `cleanup`."""
    assembly, outbound = Assembly(), Outbound()
    cleanup.push_async_callback(outbound.close)
    if "gateway" in names:
        urls = {name: settings.service_urls.get(name, ()) for name in STATEFUL if name not in names}
        assembly.upstreams = {name: forwarding.Upstream(name, urls[name], outbound) for name in urls}
        assembly.views = {each: assembly.upstreams[each.service].forward for each in ENDPOINTS if each.service in urls}
    if not (local := [name for name in STATEFUL if name in names]):
        return assembly
    if len(local) < len(STATEFUL) and not (settings.kafka and settings.database_url):
        raise ConfigError(
            "services that run apart need Kafka and PostgreSQL. Set CHECKREIN_KAFKA and CHECKREIN_DATABASE_URL."
        )
    config = load_config(config_path, local)
    if not (config.principals or config.oidc):
        raise ConfigError(f"{config_path}:1: there are no principals, so nobody could use the server. Add one.")
    identify = Tokens(config, outbound).identify
    if config.triggers and not settings.kafka:
        assembly.warnings.append("triggers are idle, because CHECKREIN_KAFKA is not set")

    store = Store(open_database(settings))
    cleanup.push_async_callback(store.database.close)
    if "approval" in local and "executor" in local:
        keys.ensure_keys_unless_given(settings.data_dir)
    services = [_service(name, config, settings, store, outbound) for name in local]
    for service in services:
        await service.open(cleanup)
    packages = {name: Path(str(files(f"checkrein_{name}"))) for name in local}
    await store.database.write(lambda connection: upgrade(connection, packages))
    if settings.kafka:
        from checkrein.shell.kafka import Kafka  # An embedded server starts faster without it.

        assembly.kafka = Kafka(settings.kafka, settings.kafka_security)
        cleanup.push_async_callback(assembly.kafka.close)
        await assembly.kafka.connect()

    shell = assembly.shell = Shell(services, store, assembly.kafka.publish if assembly.kafka else None)
    handlers = planner_routes.handlers(shell, config) | executor_routes.handlers(shell, config)
    handlers |= approval_routes.handlers(shell, config) | audit_routes.handlers(shell)
    assembly.views |= {each: view(each, handlers[each], identify) for each in ENDPOINTS if each.service in local}
    return assembly


def _service(name: str, config: Config, settings: Settings, store: Store, outbound: Outbound) -> Service:
    match name:
        case "planner":
            return Planner(config, store, outbound)
        case "executor":
            return Executor(config, outbound, keys.verifying_key(settings.data_dir))
        case "approval":
            return Approvals(config, outbound, keys.signing_key(settings.data_dir))
    return Audit()
