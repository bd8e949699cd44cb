"""A project's config, read without its secrets.

A variable that only says where something is, or who may reach it, need not be set: a stand-in fills it. One that bears
on a verdict or a prompt is needed as ever.
"""

import os
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from checkrein.config.document import VARIABLE, Place
from checkrein.config.excerpt import policy_excerpt
from checkrein.config.loading import load_config, needed_by
from checkrein.config.schema import Agent, Config
from checkrein.config.versions import BASE
from checkrein.errors import ConfigError, suggest

STAND_IN = "stand-in.invalid"
PATIENCE_SECONDS = 600

_SERVICES = ("planner", "executor")
_ACCESS = ("http", "openapi", "command", "sandbox", "sql", "email", "mcp")
_POLICY = ("to", "tables", "statement", "spec", "operation", "method")
_WHOLE_VALUES = {
    **dict.fromkeys(("url", "base_url", "token_url", "issuer", "jwks_url"), f"https://{STAND_IN}"),
    "database": f"postgresql://{STAND_IN}/database",
    "from": f"sender@{STAND_IN}",
    "tls": "starttls",
}

StandIns = dict[str, str | None]
"""By variable. One that a verdict or a prompt reads has None, wherever else it is used."""


def load_policy(path: Path) -> Config:
    """What decides the gate's verdicts. Raises ConfigError."""
    with ExitStack() as until_loaded:

        def excerpt(written: dict[str, Any]) -> dict[str, Any]:
            stand_ins: StandIns = {}
            _prepared(written.get("tools"), ("tools",), stand_ins, offline=True)
            until_loaded.enter_context(_exported(stand_ins))
            return policy_excerpt(written)

        return load_config(path, (), excerpt=excerpt)


def load_project(path: Path, *, offline: bool, version: str = BASE) -> Config:
    """The planner's and the executor's config. `offline`, the models need no variables either. Raises ConfigError."""
    with ExitStack() as until_loaded:

        def excerpt(written: dict[str, Any]) -> dict[str, Any]:
            stand_ins: StandIns = {}
            data: dict[str, Any] = _prepared(needed_by(_SERVICES, written), (), stand_ins, offline=offline)
            # They are exported because a Python tool is imported for its signature, and may read its variables then.
            until_loaded.enter_context(_exported(stand_ins))
            for index, principal in enumerate(_entries(data.get("principals"))):
                principal["token"] = f"{STAND_IN}-{index:020}"
            for tool in _entries(data.get("tools")):
                tool.update({"sandbox": False} if tool.get("sandbox") else {})  # The paths granted need not exist.
            return {name: section for name, section in data.items() if name != "privacy"}

        config = load_config(path, _SERVICES, excerpt=excerpt)
    known = {BASE, *(name for agent in config.agents.values() for name in agent.versions)}
    if version not in known:
        raise ConfigError(f'{path}: no agent has the version "{version}". {suggest(version, known)}')
    agents = {name: _settled(each, version) for name, each in config.agents.items()}
    # A fallback's replies would pass for those of the model that is being judged.
    models = {name: each.model_copy(update={"fallbacks": []}) for name, each in config.models.items()}
    return config.model_copy(update={"agents": agents, "models": models})


def _settled(agent: Agent, version: str) -> Agent:
    """Nothing is left to chance: no canary draws the version, and routing waits for its embeddings."""
    routing = agent.routing and agent.routing.model_copy(update={"timeout": PATIENCE_SECONDS})
    return agent.at(version).model_copy(update={"versions": {}, "canary": None, "routing": routing})


def _prepared(value: Any, place: Place, stand_ins: StandIns, *, offline: bool) -> Any:
    """The value without its secret files. The variables that it lacks are added to `stand_ins`."""
    if isinstance(value, dict):
        return {key: _prepared(item, (*place, key), stand_ins, offline=offline) for key, item in value.items()}
    if isinstance(value, list):
        return [_prepared(item, (*place, index), stand_ins, offline=offline) for index, item in enumerate(value)]
    for found in VARIABLE.finditer(value) if isinstance(value, str) else ():
        (_, name, default), stand_in = found.groups(), _stand_in(place, found.string[: found.start()])
        if not _is_access(place, offline=offline):
            stand_ins[name] = None
        elif name and name.startswith("file:"):
            value = value.replace(found[0], stand_in)
        elif name and default is None and not os.environ.get(name):
            stand_ins.setdefault(name, stand_in)
    return value


def _is_access(place: Place, *, offline: bool) -> bool:
    match place:
        case ("tools", _, kind, *rest):
            return kind in _ACCESS and not (rest and rest[0] in _POLICY)
        case ("models", _, key, *_):
            return offline and key in ("base_url", "model", "api_key", "headers")
        case ("principals", _, key, *_):
            return key == "token"
    return place[0] in ("oidc", "triggers")


def _stand_in(place: Place, text_before: str) -> str:
    if place[-1] == "port" or text_before.rpartition("/")[2].endswith(":"):
        return "1"
    return STAND_IN if text_before else _WHOLE_VALUES.get(str(place[-1]), STAND_IN)


def _entries(section: object) -> list[dict[str, Any]]:
    return [each for each in section.values() if isinstance(each, dict)] if isinstance(section, dict) else []


@contextmanager
def _exported(stand_ins: StandIns) -> Generator[None]:
    variables = {name: value for name, value in stand_ins.items() if value}
    empty = {name: "" for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(empty)
