"""`checkrein tools`: what the config lets be done, and by whom. It needs no server."""

from argparse import Namespace
from typing import Any

from checkrein.config.loading import load_config
from checkrein.config.schema import Config
from checkrein_cli.output.terminal import say, say_json, table


def list_tools(options: Namespace) -> None:
    config = load_config(options.config, ["executor"])
    items = [_entry(config, name) for name in config.chosen_tools]
    if options.json:
        say_json({"items": items, "next": None})
    elif items:
        say(*table([("TOOL", "KIND", "EFFECT", "LEVEL", "AGENTS", "ROLES"), *map(_row, items)]))
    else:
        say(f"{options.config} has no tools.")


def _entry(config: Config, name: str) -> dict[str, Any]:
    tool = config.tools[name]
    return {
        "name": name,
        "kind": tool.kinds[0],
        "effect": tool.effect,
        "level": tool.level,
        "rules": len(tool.rules),
        "agents": [agent for agent, settings in config.agents.items() if name in settings.tools],
        "roles": tool.roles,
        "description": tool.description,
    }


def _row(entry: dict[str, Any]) -> tuple[str, ...]:
    level = f"{entry['level']} + rules" if entry["rules"] else entry["level"]
    agents, roles = ", ".join(entry["agents"]) or "-", ", ".join(entry["roles"]) or "any"
    return entry["name"], entry["kind"], entry["effect"], level, agents, roles
