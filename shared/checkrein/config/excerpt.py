"""The parts of a config file that a command needs which runs no service. No other part's variables are read."""

from typing import Any

from checkrein.config.fields import Section
from checkrein.config.models import Model
from checkrein.config.schema import PRIVATE_KEYS, Agent, Config, Tool
from checkrein.config.tools.operations import without_access

_SHOWN_OF_A_TOOL = ("description", "parameters", "python", "openapi", "agent", "bind", "roles")
_NOT_POLICY = ("description", *PRIVATE_KEYS, "probe", "errors")
_ACCESS_TO_A_MODEL = ("base_url", "model", "api_key", "headers", "extra_body", "timeout")


def routing_excerpt(agent: str, data: dict[str, Any]) -> dict[str, Any]:
    """The other agents keep only their names. What is malformed stays, so that it is reported as usual."""
    agents, tools, models = (_mapping(data.get(section)) for section in ("agents", "tools", "models"))
    own = _mapping(agents.get(agent))
    listed = own["tools"] if isinstance(own.get("tools"), list) else []
    embeddings = str(_mapping(own.get("routing")).get("embeddings"))
    embedders = [name for name in models if name == embeddings or "${" in embeddings]
    named = {name: {"instructions": ""} for name in agents}
    if agent in agents:
        named[agent] = _only(own, Agent, "tools", "routing") | named[agent] if own else agents[agent]
    return _only(data, Config) | {
        "agents": named,
        "tools": {name: _shown(tool) if name in listed else {} for name, tool in tools.items()},
        "models": {name: _only(_mapping(models[name]), Model, *_ACCESS_TO_A_MODEL) for name in embedders},
    }


def policy_excerpt(data: dict[str, Any]) -> dict[str, Any]:
    """What decides the gate's verdicts. Each principal gets a token that opens nothing."""
    principals = enumerate(_mapping(data.get("principals")).items())
    return _only(data, Config) | {
        "principals": {name: _mapping(each) | {"token": f"no-token-{index}"} for index, (name, each) in principals},
        "tools": {name: _policy(tool) for name, tool in _mapping(data.get("tools")).items()},
        "agents": {name: _abilities(agent) for name, agent in _mapping(data.get("agents")).items()},
    }


def _policy(tool: Any) -> Any:
    if not isinstance(tool, dict):
        return tool
    unneeded = (*_NOT_POLICY, "python") if tool.get("parameters") else _NOT_POLICY
    policy = {key: value for key, value in without_access(tool).items() if key not in unneeded}
    match tool:
        case {"email": {"to": recipients}}:
            policy["email"] = {"to": recipients, "host": "nowhere.invalid", "from": "nobody@nowhere.invalid"}
        case {"sql": {"tables": list(tables)}}:
            policy["sql"] = {"tables": tables, "database": "postgresql://nowhere.invalid/none"}
    return policy


def _abilities(agent: Any) -> Any:
    if not isinstance(agent, dict):
        return agent
    instructions = None if agent.get("instructions") is None else ""
    routing = True if isinstance(agent.get("routing"), dict) else agent.get("routing")
    kept = _only(agent, Agent, "tools", "direct", "plan", "questions", "memory")
    return kept | {"instructions": instructions, "routing": routing}


def _shown(tool: Any) -> Any:
    if not isinstance(tool, dict):
        return tool
    shown = _only(without_access(tool), Tool, *_SHOWN_OF_A_TOOL)
    if shown.get("description") and shown.get("parameters"):
        shown.pop("python", None)  # Importing it would add nothing, and its module may read variables.
    return shown | {"bind": dict.fromkeys(_mapping(shown.get("bind")), "null")}


def _only(written: dict[str, Any], section: type[Section], *kept: str) -> dict[str, Any]:
    """An unknown key stays too: it may be a misspelling of one that matters."""
    return {key: value for key, value in written.items() if key in kept or key not in section.model_fields}


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
