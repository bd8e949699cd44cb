"""JSON values as people read them. Nothing is hidden, no kind passes for another, and a number keeps every digit.

Values become text here, because the template engine would round an integer beyond 128 bits.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from checkrein.text.visible import inert
from checkrein.values import to_json

MAX_ROWS = 40
MAX_LOOK_ALIKES = 5

# Text that would pass for another kind of value, or whose edges or escapes would be unclear.
_AMBIGUOUS = re.compile(r'\A(\s|["\[{]|(true|false|null|-?\d[\d.eE+-]*)?\Z)|\s\Z|\\')
_PLAIN_KEY = re.compile(r"[\w-]+")
# What can pass for a Latin letter or a digit: loose accents, Greek, Cyrillic, Armenian, Cherokee, and styled forms.
_TWINS = "\u0300-\u058f\u13a0-\u13ff\u2160-\u217f\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff"
_TWIN = re.compile(f"[{_TWINS}]")
_WORD = re.compile(f"[0-9A-Za-z{_TWINS}]+")


@dataclass(slots=True)
class Row:
    name: str
    text: str
    has_hidden: bool
    look_alikes: list[str]


def visible(text: str) -> str:
    """As `inert`, but line breaks stay what they are."""
    return "\n".join(map(inert, text.split("\n"))) if "\n" in text else inert(text)


def shown(value: Any) -> str:
    """Ordinary text stands bare, and all else is JSON."""
    if isinstance(value, str) and not _AMBIGUOUS.search(value) and visible(value) == value:
        return value
    return json.dumps(value, ensure_ascii=False, indent=2) if isinstance(value, dict | list) else to_json(value)


def rows(values: dict[str, Any]) -> list[Row]:
    """A row for each plain value, named by its path. If that makes too many, one for each key."""
    leaves = list(islice(_leaves("", values), MAX_ROWS + 1)) if values else []
    if len(leaves) > MAX_ROWS:
        leaves = [(path("", key), value) for key, value in values.items()]
    return [_row(name, shown(value)) for name, value in leaves]


def path(parent: str, key: str) -> str:
    name = key if _PLAIN_KEY.fullmatch(key) else to_json(key)
    return f"{parent}.{name}" if parent else name


def clipped(text: str, limit: int) -> str:
    """A number is shown whole or not at all."""
    return text if len(text) <= limit else f"{text[:limit].rstrip('0123456789.-')}…"


def _row(name: str, text: str) -> Row:
    whole = f"{name} {text}"
    return Row(name, text, visible(whole) != whole, _look_alikes(whole))


def _look_alikes(text: str) -> list[str]:
    """The foreign characters in words that are otherwise ASCII, each with its code."""
    mixed = (word for word in _WORD.findall(text) if _TWIN.sub("", word)) if _TWIN.search(text) else ()
    twins = dict.fromkeys(twin for word in mixed for twin in _TWIN.findall(word))
    return [f"{twin} U+{ord(twin):04X}" for twin in islice(twins, MAX_LOOK_ALIKES)]


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(path(name, key), item)
    elif value and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(f"{name}[{index}]", item)
    else:
        yield name, value
