"""Tells whether a check needs a value that the record does not hold: one that was masked, cut short or never read."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from checkrein.expressions.cel import mentions, variables
from checkrein.redaction.masks import is_masked

BLANK = "[blank:0000000000000000]"
"""Stands for any such value. It has the form of a mask."""

_UNDEMANDING = {"type", "title", "description", "default"}
_PLAIN_VALUE = re.compile(r"[\w.]+")
_WHOLE_ARGUMENTS = re.compile(r"\.\s*args\b(?!\s*\.)")


def whole_or_blank(result: Any) -> Any:
    return BLANK if isinstance(result, dict) and result.keys() == {"truncated", "bytes", "start"} else result


def blank_in(source: str, names: Mapping[str, Any]) -> str | None:
    """The first thing that this expression reads, and that is blank in whole or in part."""
    for variable, chain in _paths(source):
        if _reads_blank_calls(source, names["calls"]) if variable == "calls" else _is_blank(names.get(variable), chain):
            return ".".join((variable, *chain))
    return None


def blank_in_key(source: str | None, names: Mapping[str, Any]) -> str | None:
    """Equal values have equal masks, so a key may be a masked value, but cannot be computed from one."""
    blank = source and blank_in(source, names)
    return blank if source and blank and not _PLAIN_VALUE.fullmatch(source) else None


def constrained_blank(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> str | None:
    """An argument that is blank, and of which the schema asks more than that it be text."""
    for name, value in arguments.items():
        if is_masked([name, value]):
            asked = schema.get("properties", {}).get(name)
            if not (isinstance(asked, dict) and asked.keys() <= _UNDEMANDING and asked.get("type") == "string"):
                return f"args.{name}"
    return None


@cache
def _paths(source: str) -> list[tuple[str, list[str]]]:
    return [(each.variable, each.chain) for each in mentions(source) if each.variable in variables(source)]


def _is_blank(value: Any, chain: Iterable[str]) -> bool:
    for key in chain:
        if not isinstance(value, dict):
            break
        value = value[key] if key in value else list(value)  # A key may itself have been masked.
    return is_masked(value)


def _reads_blank_calls(source: str, calls: Iterable[dict[str, Any]]) -> bool:
    """A loop hides which argument it reads, so any counts whose name stands in the expression."""
    reads_all = _WHOLE_ARGUMENTS.search(source)
    return any(
        is_masked([value for name, value in call["args"].items() if reads_all or name in source]) for call in calls
    )
