"""What the record says about a config. Only listed parts are told, so no address or credential can slip in."""

from collections.abc import Iterator
from typing import Any

from checkrein.config.schema import KINDS, Config
from checkrein.messages import Noted

_HOW_IT_RUNS = {*KINDS, "sandbox"}
_TOLD: dict[str, dict[str, Any]] = {
    "planner": {"models": {"__all__": {"model", "prices"}}, "agents": True, "budgets": True},
    "executor": {"agents": {"__all__": {"tools", "direct"}}},
    "approval": {},
    "audit": {"audit": True},
}


def config_notes(config: Config, service: str, type: str = "config.loaded", **more: object) -> Iterator[Noted]:
    """One record for each tenant that the config names, with what this service enforces and none of another's names."""
    told = config.model_dump(
        mode="json", include=_TOLD[service] | {"oidc": {"issuer", "roles"}}, exclude_defaults=True, by_alias=True
    )
    if service == "executor":
        told["tools"] = {
            name: {"kind": next(iter(tool.kinds), None), "effect": tool.effect, "approval": tool.level}
            | tool.model_dump(mode="json", exclude=_HOW_IT_RUNS, exclude_defaults=True, by_alias=True)
            for name, tool in config.tools.items()
        }
    for tenant in tenants_of(config):
        data = {"service": service, "version": config.version, **more, "config": told | _own(config, tenant, told)}
        yield Noted(tenant, "checkrein", type, data)


def tenants_of(config: Config) -> list[str]:
    return sorted({each.tenant for each in config.principals.values()} | ({"default"} if config.oidc else set()))


def _own(config: Config, tenant: str, told: dict[str, Any]) -> dict[str, Any]:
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
