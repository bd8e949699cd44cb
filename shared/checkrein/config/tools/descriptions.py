"""What makes it hard for a model to choose among tools: poor descriptions, and too many tools."""

import re
from collections.abc import Iterator

from checkrein.config.schema import Config

MIN_DESCRIPTION_CHARACTERS = 15
MAX_TOOLS_UNROUTED = 30

_REMEDY = "Say what it does, when to use it and what it returns."


def description_warnings(config: Config) -> Iterator[str]:
    """One sentence or none for each tool on a whitelist. No model sees the others."""
    worded = {name: _words(tool.description) for name, tool in config.tools.items()}
    for name, words in worded.items():
        beside = [other for agent in config.agents.values() if name in agent.tools for other in agent.tools]
        if not beside:
            continue
        if not words:
            yield f'tool "{name}" has no description. {_REMEDY}'
        elif "".join(words) == "".join(_words(name)):
            yield f'the description of "{name}" only repeats its name. {_REMEDY}'
        elif len(" ".join(words).encode()) < MIN_DESCRIPTION_CHARACTERS:  # In bytes, as Chinese needs fewer signs.
            yield f'the description of "{name}" is too short. {_REMEDY}'
        elif twins := [other for other in beside if other != name and worded[other] == words]:
            yield f'"{name}" has the same description as "{twins[0]}". Say how they differ.'


def whitelist_warnings(config: Config) -> Iterator[str]:
    for name, agent in config.agents.items():
        count = sum(not config.tools[tool].builtin for tool in agent.tools)
        if agent.instructions is not None and not agent.routing and count > MAX_TOOLS_UNROUTED:
            cause = f'agent "{name}" offers its model {count} tools at once'
            yield f"{cause}, which costs tokens and invites wrong choices. Give it routing: {{top: 5}}."


def _words(text: str | None) -> list[str]:
    return re.findall(r"[^\W_]+", (text or "").lower())
