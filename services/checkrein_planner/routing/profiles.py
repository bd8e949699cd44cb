"""What a tool is found by: the words that the model would be shown, and so nothing of a bound argument."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from checkrein.config.schema import Tool
from checkrein.config.tools.parameters import without

MAX_SCHEMA_TEXTS = 1000

_NESTING = ("items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf")


class Profile(NamedTuple):
    name: str
    description: str
    parameters: str


def profile(name: str, tool: Tool) -> Profile:
    texts = islice(_texts(without(tool.parameters or {}, tool.bind)), MAX_SCHEMA_TEXTS)
    return Profile(name, tool.description or "", " ".join(texts))


def _texts(schema: dict[str, Any]) -> Iterator[str]:
    """Names, descriptions and allowed values, the outermost first."""
    waiting: deque[object] = deque([schema])
    while waiting:
        match waiting.popleft():
            case list(schemas):
                waiting += schemas
            case dict(part):
                yield from (properties := part.get("properties", {}))
                words = (part.get("description"), part.get("const"), *part.get("enum", ()))
                yield from (text for text in words if isinstance(text, str))
                waiting += [*properties.values(), *map(part.get, _NESTING)]
                waiting += [*part.get("$defs", {}).values(), *part.get("definitions", {}).values()]
