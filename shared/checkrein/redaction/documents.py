"""Rewrites the values in JSON text and leaves every other byte alone, so that numbers keep their digits."""

import json
import re
from typing import NamedTuple, Protocol

_STRING = r'"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)'
_NUMBER = r"-?\d[\d.eE+-]*+"
_TOKEN = re.compile(rf"(?P<string>{_STRING})(?P<colon>\s*+:)?|(?P<number>{_NUMBER})|[\[\]{{}}]", re.ASCII | re.DOTALL)
_DOCUMENT = re.compile(
    rf"\s*+[\[{{](?:[\[\]{{}}:,\s]++|{_STRING}|(?:-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?|true|false|null)(?=\s*+[,\]}}]|\Z))*+",
    re.ASCII | re.DOTALL,
)
# Members without escapes or odd names, and objects of those. They read in JSON much as a value does after its label.
_SCALAR = r'"[^"\\]*+"|[\w.+-]++'
_MEMBERS = rf'(?>(?:"[\w-]{{1,64}}+": ?+(?>{_SCALAR}|\[(?>(?:(?:{_SCALAR})(?:,\s*+)?)*)\])(?:,\s*+|(?=\s*+\}})))+)'
_SIMPLE = re.compile(rf"{_MEMBERS}|(?>(?:\{{\s*+{_MEMBERS}\s*+\}}(?:,\s*+)?)+)", re.ASCII)
_strings = json.JSONDecoder(strict=False)
_quoted = json.JSONEncoder(ensure_ascii=False).encode


class Field(NamedTuple):
    """Where a value stands. A list's items stand where the list does.

    `kind` is set in and beneath a field that is masked whole. `own` is true where Checkrein chose the names.
    """

    name: str = ""
    depth: int = 0
    kind: str | None = None
    own: bool = False


_KEYS = Field(), Field(own=True)


def is_document(text: str) -> bool:
    """Whether this is a JSON object or list, or the start of one that has been cut short."""
    return _DOCUMENT.fullmatch(text) is not None


class Editor(Protocol):
    def enter(self, parent: Field, name: str) -> Field: ...

    def change(self, value: str, place: Field) -> str: ...

    def may_skip(self, part: str, place: Field) -> bool:
        """Whether nothing in these members or objects would change."""


def rewrite(document: str, root: Field, editor: Editor) -> str:
    """Have the editor change each key, string and number. A number that changes becomes a string."""
    outer: list[Field] = []
    pieces: list[str] = []
    field, copied, read = root, 0, 0
    suspect_until = {"colon": 0, None: 0}  # Members and objects, by their first token. No part is tried twice.
    while token := _TOKEN.search(document, read):
        (start, read), kind = token.span(), token.lastgroup
        parent = outer[-1] if outer else root
        if start >= suspect_until.get(kind, read) and (part := _SIMPLE.match(document, start)):
            if editor.may_skip(part[0], parent if kind else field):
                read = part.end()
                continue
            suspect_until[kind] = part.end()
        if kind is not None:
            value = token["number"] or _read(token["string"])
            if token["colon"]:
                field = editor.enter(parent, value)
            if (changed := editor.change(value, _KEYS[parent.own] if token["colon"] else field)) != value:
                pieces += document[copied:start], _quoted(changed), token["colon"] or ""
                copied = read
        elif token[0] in "]}":
            field = outer.pop() if outer else field
        else:
            outer.append(field)
    return "".join(pieces) + document[copied:]


def _read(string: str) -> str:
    if "\\" not in string:
        return string[1:].removesuffix('"')
    try:
        return str(_strings.raw_decode(f'{string}"')[0])
    except ValueError:
        return string[1:]
