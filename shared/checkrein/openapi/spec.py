"""One OpenAPI document as plain data. It is the only file that is read: no reference leads out of it."""

import json
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from checkrein.errors import InvalidInputError, suggest
from checkrein.values import count_values, repaired

MAX_FILE_BYTES = 50_000_000
MAX_VALUES = 3_000_000

Node = dict[str, Any]

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")


class _Constructor(SafeConstructor):
    """Leaves dates and a lone = as the text that was written."""


for _tag in ("timestamp", "value"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _Constructor.construct_scalar)


@dataclass(frozen=True)
class Endpoint:
    """An operation as it is written, with the path item that holds it."""

    method: str
    path: str
    node: Node
    item: Node

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class Spec:
    """`endpoints` are named by their operationId, or, where that is missing or shared, like `GET /pets/{id}`."""

    def __init__(self, file: Path) -> None:
        root = _read(file)
        version = str(root.get("openapi")) if isinstance(root, dict) else ""
        if version.split(".")[:2] not in (["3", "0"], ["3", "1"]):
            raise InvalidInputError("it is not OpenAPI 3.0 or 3.1. Convert it, if it is of another version")
        self.root: Node = root
        self.is_3_0 = version.startswith("3.0")
        with well_formed():
            found = list(self._endpoints())
        ids = [str(each.node.get("operationId") or each) for each in found]
        uses = Counter(ids)
        self.endpoints = {id if uses[id] == 1 else str(each): each for id, each in zip(ids, found, strict=True)}

    def endpoint(self, name: str) -> Endpoint:
        known = {str(each): each for each in self.endpoints.values()} | self.endpoints
        if name not in known:
            raise InvalidInputError(f"the document has no such operation. {suggest(name, self.endpoints)}")
        return known[name]

    def at(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            raise InvalidInputError(f'the reference "{reference}" leads out of the document. Bundle it into one file')
        node: Any = self.root
        try:
            for step in unquote(reference).split("/")[1:]:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except LookupError, TypeError, ValueError:
            raise InvalidInputError(f'the reference "{reference}" leads nowhere. Correct the document') from None
        return node

    def follow(self, node: Node) -> Node:
        """A parameter, body or path item itself, in place of a reference to it."""
        if "$ref" not in node:
            return node
        return self.follow(self.at(node["$ref"])) | {key: value for key, value in node.items() if key != "$ref"}

    def _endpoints(self) -> Iterator[Endpoint]:
        for path, written in (self.root.get("paths") or {}).items():
            item = {} if path.startswith("x-") else self.follow(written or {})
            yield from (Endpoint(key.upper(), path, {**node}, item) for key, node in item.items() if key in _METHODS)


@contextmanager
def well_formed() -> Generator[None]:
    """Read the document as if it followed the standard, and refuse the part that does not."""
    try:
        yield
    except RecursionError:
        raise InvalidInputError("its references go round in a circle, or too deep. Correct the document") from None
    except (AttributeError, LookupError, TypeError) as error:
        raise InvalidInputError(f"it does not follow the OpenAPI standard ({error!r}). Correct the document") from None


def _read(file: Path) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InvalidInputError(f"it is over {MAX_FILE_BYTES:,} bytes. Keep only the paths that you need")
        parsed = json.loads(content) if file.suffix == ".json" else yaml.load(content)
        if count_values(parsed, {}) > MAX_VALUES:
            raise InvalidInputError(f"it holds over {MAX_VALUES:,} values. Keep only the paths that you need")
        return _plain(parsed)
    except OSError as error:
        raise InvalidInputError(f"{error.strerror}. Name a file; if the document is online, download it") from None
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"line {error.lineno} is not valid JSON. Correct it") from None
    except MarkedYAMLError as error:
        raise InvalidInputError(f"line {error.problem_mark.line + 1} is not valid YAML. Correct it") from None
    except YAMLError, ValueError, LookupError, TypeError, RecursionError:
        raise InvalidInputError("it is not plain JSON or YAML in UTF-8, or is nested too deeply") from None


def _plain(node: Any) -> Any:
    if isinstance(node, dict):
        return {repaired(str(key)): _plain(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_plain(value) for value in node]
    return node if isinstance(node, int | float | None) else repaired(str(node))
