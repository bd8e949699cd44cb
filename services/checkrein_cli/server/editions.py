"""Whatever is made from a config belongs to an `Edition`, and a reload makes another. Each service is built here."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from checkrein.api.endpoints import ENDPOINTS, Endpoint
from checkrein.api.identity.tokens import Tokens
from checkrein.api.routes import Identify, View, view
from checkrein.audit.signatures import Notary
from checkrein.config.schema import Config
from checkrein.protocols.outbound import Outbound
from checkrein.redaction import Redactor
from checkrein.redaction.configured import redactor_for
from checkrein.resources import moment
from checkrein.settings import STATEFUL, Settings
from checkrein.shell.loop import Shell
from checkrein.shell.service import Service
from checkrein.trust import keys
from checkrein_approval import routes as approval_routes
from checkrein_approval.service import Approvals
from checkrein_audit import routes as audit_routes
from checkrein_audit.service import Audit
from checkrein_cli.server.config_standing import GET_CONFIG, ConfigStanding
from checkrein_executor import routes as executor_routes
from checkrein_executor.service import Executor
from checkrein_executor.witness import Witness
from checkrein_planner import routes as planner_routes
from checkrein_planner.service import Planner


@dataclass
class Edition:
    """The services and handlers that one config gives. `cleanup` closes what they have opened."""

    config: Config
    services: list[Service]
    views: dict[Endpoint, View]
    cleanup: AsyncExitStack
    redactor: Redactor
    standing: ConfigStanding
    identify: Identify


@dataclass
class Parts:
    """What lasts as long as the process. `local` names the services that run in it."""

    local: list[str]
    settings: Settings
    outbound: Outbound
    shell: Shell
    witness: Witness

    async def open(self, config: Config) -> Edition:
        """Raises ConfigError, and then leaves nothing open."""
        shell, data_dir = self.shell, self.settings.data_dir
        redactor = redactor_for(config, keys.pseudonym_key(data_dir, alone=len(self.local) == len(STATEFUL)))
        identify = Tokens(config, self.outbound).identify
        services = [self._service(name, config) for name in self.local]
        handlers = planner_routes.handlers(shell, config) | executor_routes.handlers(shell, config, self.witness)
        handlers |= approval_routes.handlers(shell, config) | audit_routes.handlers(shell)
        views = {each: view(each, handlers[each], identify) for each in ENDPOINTS if each.service in self.local}
        standing = ConfigStanding(self.local, config.version, moment(shell.process.clock()))
        views[GET_CONFIG] = view(GET_CONFIG, standing.answer, identify)
        async with AsyncExitStack() as cleanup:
            for service in services:
                await service.open(cleanup)
            return Edition(config, services, views, cleanup.pop_all(), redactor, standing, identify)

    def _service(self, name: str, config: Config) -> Service:
        data_dir, store, outbound = self.settings.data_dir, self.shell.store, self.outbound
        match name:
            case "planner":
                return Planner(config, store, outbound)
            case "executor":
                return Executor(config, outbound, keys.verifying_key(data_dir), witness=self.witness)
            case "approval":
                return Approvals(config, outbound, keys.signing_key(data_dir))
        return Audit(config, store, Notary(keys.checkpoint_key(data_dir), keys.checkpoint_public_keys(data_dir)))
