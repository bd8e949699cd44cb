"""What the record says about a config. Only listed parts are told, so no address or credential can slip in."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from checkrein.config.schema import KINDS, Config
from checkrein.messages import Noted
from checkrein.shell.batch import Batch
from checkrein.shell.loop import Shell

_HOW_IT_RUNS = {*KINDS, "sandbox"}
_TOLD: dict[str, dict[str, Any]] = {
    "planner": {"models": {"__all__": {"model", "prices"}}, "agents": True, "budgets": True},
    "executor": {"agents": {"__all__": {"tools", "direct"}}},
    "approval": {},
    "audit": {"audit": True},
}


class ConfigRecorder:
    """Has each service of a process record the config in force, for each tenant.

    A tenant that only the identity provider names gets it when a service first acts for that tenant.
    """

    def __init__(self, shell: Shell, config: Callable[[], Config]) -> None:
        self._shell, self._config = shell, config
        self._tenants: dict[str, set[str]] = {service: set() for service in shell.process.services}
        shell.after_commit.append(self._meet_tenants)

    async def record(self, type: str, **more: object) -> None:
        """The shell must be running."""
        for tenants in self._tenants.values():
            tenants.update(tenants_of(self._config()))
        await asyncio.gather(*(self._tell(name, sorted(each), type, more) for name, each in self._tenants.items()))

    def _meet_tenants(self, batch: Batch) -> None:
        for service, _, step in batch.steps:
            if step.records and (tenant := step.records[0][0].subject.tenant) not in self._tenants[service.name]:
                self._tenants[service.name].add(tenant)
                self._shell.once_done(set(), partial(self._tell, service.name, [tenant], "config.loaded", {}))

    async def _tell(self, service: str, tenants: list[str], type: str, more: dict[str, object]) -> None:
        config = self._config()
        told, about = _told(config, service), {"service": service, "version": config.version, **more}
        notes = [
            Noted(each, "checkrein", type, about | {"config": told | _own(config, each, told)}) for each in tenants
        ]
        await self._shell.tell(service, notes)


def tenants_of(config: Config) -> list[str]:
    return sorted({each.tenant for each in config.principals.values()} | ({"default"} if config.oidc else set()))


def _told(config: Config, service: str) -> dict[str, Any]:
    """What this service enforces. A setting that is at its default is left out."""
    told = config.model_dump(
        mode="json", include=_TOLD[service] | {"oidc": {"issuer", "roles"}}, exclude_defaults=True, by_alias=True
    )
    if service == "executor":
        told["tools"] = {
            name: {"kind": next(iter(tool.kinds), None), "effect": tool.effect, "approval": tool.level}
            | tool.model_dump(mode="json", exclude=_HOW_IT_RUNS, exclude_defaults=True, by_alias=True)
            | ({"bind": list(tool.bind)} if tool.bind else {})  # What is bound may be a key.
            for name, tool in config.tools.items()
        }
    return told


def _own(config: Config, tenant: str, told: dict[str, Any]) -> dict[str, Any]:
    """The parts that name principals, cut down to this tenant's."""
    principals = {name: {"roles": each.roles} for name, each in config.principals.items() if each.tenant == tenant}
    own: dict[str, Any] = {"principals": principals}
    if "budgets" in told:
        known = {"tenant": {tenant}, "principal": principals, "agent": config.agents}
        own["budgets"] = [each for each in told["budgets"] if each.get("name") in (None, *known[each["per"]])]
    if "models" in told:
        own["triggers"] = [
            each.model_dump(mode="json", exclude_defaults=True, by_alias=True)
            for each in config.triggers
            if each.principal in principals
        ]
    return own
