"""Rewrites the values in JSON text and leaves every other byte alone, so that numbers keep their digits."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)'
_NUMBER = r"-?\d[\d.eE+-]*+"
_TOKEN = re.compile(rf"(?P<string>{_STRING})(?P<colon>\s*+:)?|(?P<number>{_NUMBER})|[\[\]{{}}]", re.ASCII | re.DOTALL)
_DOCUMENT = re.compile(
    rf"\s*+[\[{{](?:[\[\]{{}}:,\s]++|{_STRING}|(?:-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?|true|false|null)(?=\s*+[,\]}}]|\Z))*+",
    re.ASCII | re.DOTALL,
)
_strings = json.JSONDecoder(strict=False)


class Field(NamedTuple):
    """Where a value stands. A list's items stand where the list does.

    `kind` is set in and beneath a field that is masked whole. `own` is true where Checkrein chose the names.
    """

    name: str = ""
    depth: int = 0
    kind: str | None = None
    own: bool = False


def is_document(text: str) -> bool:
    """Whether this is a JSON object or list, or the start of one that has been cut short."""
    return _DOCUMENT.fullmatch(text) is not None


def rewrite(
    document: str, root: Field, enter: Callable[[Field, str], Field], change: Callable[[str, Field], str]
) -> str:
    """Put each key, string and number through `change`. A number that changes becomes a string."""
    outer: list[Field] = []
    field = root

    def rewritten(token: re.Match[str]) -> str:
        nonlocal field
        if token.lastgroup is None:
            if token[0] in "[{":
                outer.append(field)
            elif outer:
                field = outer.pop()
            return token[0]
        value = token["number"] or _read(token["string"])
        if token["colon"]:
            field = enter(outer[-1] if outer else root, value)
        changed = change(value, Field() if token["colon"] else field)
        return token[0] if changed == value else json.dumps(changed, ensure_ascii=False) + (token["colon"] or "")

    return _TOKEN.sub(rewritten, document)


def _read(string: str) -> str:
    if "\\" not in string:
        return string[1:].removesuffix('"')
    try:
        return str(_strings.raw_decode(f'{string}"')[0])
    except ValueError:
        return string[1:]
