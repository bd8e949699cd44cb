"""Descriptions that a model cannot work from. It chooses among tools by little else."""

import re
from collections.abc import Iterator

from checkrein.config.schema import Config

MIN_DESCRIPTION_CHARACTERS = 15

_REMEDY = "Say what it does, when to use it and what it returns."


def description_warnings(config: Config) -> Iterator[str]:
    """One sentence or none for each tool on a whitelist. No model sees the others."""
    for name, tool in config.tools.items():
        beside = [other for agent in config.agents.values() if name in agent.tools for other in agent.tools]
        if not beside:
            continue
        words = _words(tool.description)
        if not words:
            yield f'tool "{name}" has no description. {_REMEDY}'
        elif "".join(words) == "".join(_words(name)):
            yield f'the description of "{name}" only repeats its name. {_REMEDY}'
        elif len(" ".join(words).encode()) < MIN_DESCRIPTION_CHARACTERS:  # In bytes, as Chinese needs fewer signs.
            yield f'the description of "{name}" is too short. {_REMEDY}'
        elif twins := [other for other in beside if other != name and _words(config.tools[other].description) == words]:
            yield f'"{name}" has the same description as "{twins[0]}". Say how they differ.'


def _words(text: str | None) -> list[str]:
    return re.findall(r"[^\W_]+", (text or "").lower())
