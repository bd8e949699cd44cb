"""Tool schemas for a server that reads only types, descriptions and enums. The gate still checks the real schema."""

from functools import lru_cache
from typing import Any

from msgspec import Raw

from checkrein.shell.step import decoder, encode
from checkrein.values import parse_leniently, to_json

# References can multiply each other, so beyond this many in one tool they are left open.
MAX_INLINED_REFERENCES = 200
MAX_REFERENCE_DEPTH = 8

_REWRITTEN = ("$ref", "$defs", "definitions", "allOf", "oneOf", "const")
_BOUNDS = (
    "minimum exclusiveMinimum maximum exclusiveMaximum multipleOf minLength maxLength pattern format "
    "minItems maxItems uniqueItems default"
)


@lru_cache(256)
def plain_tools(tools: bytes) -> bytes:
    """Takes and gives JSON values with commas between them."""
    offered = [parse_leniently(bytes(tool).decode()) for tool in decoder(list[Raw]).decode(b"[%s]" % tools)]
    for function in (tool["function"] for tool in offered):
        function["parameters"] = _Inliner(function["parameters"]).plain(function["parameters"], ())
    return b",".join(map(encode, offered))


class _Inliner:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root, self._inlined = root, 0

    def plain(self, schema: Any, within: tuple[str, ...]) -> dict[str, Any]:
        """`within` are the references that led here."""
        plain = self._flat(schema, within)
        if bounds := ", ".join(f"{name}: {to_json(plain[name])}" for name in _BOUNDS.split() if name in plain):
            plain["description"] = f"{plain.get('description', '')} ({bounds})".lstrip()
        return plain

    def _flat(self, schema: Any, within: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(schema, dict):
            return {}
        plain = {key: value for key, value in schema.items() if key not in _REWRITTEN}
        if "properties" in schema:
            plain["properties"] = {name: self.plain(each, within) for name, each in schema["properties"].items()}
        if "items" in schema:
            plain["items"] = self.plain(schema["items"], within)
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            plain["anyOf"] = [self.plain(each, within) for each in choices]
        if "const" in schema:
            plain["enum"] = [schema["const"]]
        if "$ref" in schema:
            plain = _both(self._referred(schema["$ref"], within), plain)
        for part in schema.get("allOf", ()):
            plain = _both(self._flat(part, within), plain)
        return plain

    def _referred(self, reference: str, within: tuple[str, ...]) -> dict[str, Any]:
        self._inlined += 1
        if reference in within or len(within) >= MAX_REFERENCE_DEPTH or self._inlined > MAX_INLINED_REFERENCES:
            return {}
        target: Any = self._root
        for key in reference.split("/")[1:]:
            target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
        return self._flat(target, (*within, reference)) if reference.startswith("#/") else {}


def _both(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    both = first | second
    if "properties" in first and "properties" in second:
        both["properties"] = first["properties"] | second["properties"]
    if "required" in first and "required" in second:
        both["required"] = list(dict.fromkeys((*first["required"], *second["required"])))
    return both
