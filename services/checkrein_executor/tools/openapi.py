"""The request of an `openapi` tool: each argument in the place and the style that the document gives it."""

from collections.abc import Iterator
from dataclasses import astuple
from typing import Any
from urllib.parse import quote, unquote

from yarl import URL

from checkrein.config.references import PLACEHOLDER
from checkrein.config.schema import Tool
from checkrein.config.tools.parameters import compile_schema, find_faults
from checkrein.config.tools.web import OpenApi
from checkrein.errors import InvalidInputError
from checkrein.openapi.operations import FORM, Location, Slot
from checkrein.shell.step import encode
from checkrein.values import as_text, to_json
from checkrein_executor.tools.http import HttpRuntime, Wording, check_segment, url_template, with_query
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.runtime import Runtime

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}

Pair = tuple[str, str]


def runtime(tool: Tool, means: Means) -> Runtime:
    assert tool.openapi
    wording, identity = OperationWording(tool.openapi), means.identity(tool.openapi)
    return HttpRuntime(wording, identity, tool.effect, means.outbound, means.clock)


class OperationWording(Wording):
    def __init__(self, openapi: OpenApi) -> None:
        assert openapi.base_url, "loading the config checks that the executor is given one"
        operation, url = openapi._operation, openapi.base_url.rstrip("/") + openapi._operation.path
        self.method, self._slots, self._media_type = operation.method, operation.slots, operation.media_type
        self.target = [self.method, url, self._media_type, {name: astuple(slot) for name, slot in self._slots.items()}]
        self._template, self._fixed_query = url_template(url), set(URL(url).query)
        self._body = compile_schema(operation.body_schema, discreet=True) if operation.body_schema else None

    def check(self, arguments: dict[str, Any]) -> None:
        for slot, value in self._placed(arguments, "path"):
            check_segment(slot.name, "" if value is None else ",".join(_words(value)))
            check_segment(slot.name, _segment(slot, value))
        self._check_names(arguments, "query", self._fixed_query)
        if self._media_type == FORM:
            self._check_names(arguments, "field", set())
        if extra := arguments.keys() - self._slots.keys():
            taken = {slot.name for slot in self._slots.values()}
            if clash := extra if self._body is None else extra & taken:
                raise InvalidInputError(f"{min(clash)} has no place in the request. Leave it out")
        if self._body and (faults := find_faults(self._body, self._fields(arguments))):
            raise InvalidInputError(f"the fields of the body do not go together: {faults}")

    def address(self, arguments: dict[str, Any]) -> str:
        segments = {slot.name: _segment(slot, value) for slot, value in self._placed(arguments, "path")}
        address = PLACEHOLDER.sub(lambda match: segments[unquote(match[1])], self._template)
        return with_query(address, self._form(arguments, "query"))

    def content(self, arguments: dict[str, Any]) -> tuple[str, bytes] | None:
        if self._media_type is None:
            return None
        if self._media_type == FORM:
            return FORM, self._form(arguments, "field").encode()
        bodies = [self._fields(arguments)] if self._body else [value for _, value in self._placed(arguments, "body")]
        return (self._media_type, encode(bodies[0])) if bodies else None

    def _placed(self, arguments: dict[str, Any], location: Location) -> list[tuple[Slot, Any]]:
        """An argument without a slot is one of the further fields that the body allows."""
        slots = ((self._slots.get(name) or Slot("field", name, "form"), value) for name, value in arguments.items())
        return [(slot, value) for slot, value in slots if slot.location == location]

    def _fields(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {slot.name: value for slot, value in self._placed(arguments, "field")}

    def _form(self, arguments: dict[str, Any], location: Location) -> str:
        pairs = (pair for slot, value in self._placed(arguments, location) for pair in _pairs(slot, value))
        return "&".join(map("=".join, pairs))

    def _check_names(self, arguments: dict[str, Any], location: Location, fixed: set[str]) -> None:
        """An exploded object's keys become parameters, and must not stand in for others, which may be bound."""
        declared = {slot.name for slot in self._slots.values() if slot.location == location}
        for slot, value in self._placed(arguments, location):
            others = (declared - {slot.name}) | fixed
            for key, _ in _pairs(slot, value):
                if (name := unquote(key)) in others or (slot.name not in declared and name.partition("[")[0] in others):
                    raise InvalidInputError(f"{slot.name} cannot set {name}. Leave that out")


def _escaped(value: Any) -> str:
    return quote(as_text(value), safe="")


def _words(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [_escaped(word) for pair in value.items() for word in pair]
    return [_escaped(item) for item in (value if isinstance(value, list) else [value])]


def _segment(slot: Slot, value: Any) -> str:
    if slot.style == "json":
        return _escaped(to_json(value))
    if slot.style == "matrix":
        return "".join(f";{key}={text}" for key, text in _pairs(slot, value))
    words = map("=".join, _pairs(slot, value)) if slot.explode and isinstance(value, dict) else _words(value)
    return "." + ("." if slot.explode else ",").join(words) if slot.style == "label" else ",".join(words)


def _pairs(slot: Slot, value: Any) -> Iterator[Pair]:
    """Names and values, percent-encoded. A null has no spelling here, and is left out."""
    if value is None:
        return
    if slot.style == "json":
        yield _escaped(slot.name), _escaped(to_json(value))
    elif slot.style == "deepObject":
        yield from _bracketed(slot.name, value)
    elif not slot.explode:
        if words := _words(value):
            yield _escaped(slot.name), _DELIMITERS.get(slot.style, ",").join(words)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _repeated(key, item)
    else:
        yield from _repeated(slot.name, value)


def _repeated(name: str, value: Any) -> Iterator[Pair]:
    items = value if isinstance(value, list) else [value]
    return ((_escaped(name), _escaped(item)) for item in items if item is not None)


def _bracketed(name: str, value: Any) -> Iterator[Pair]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", item)
    else:
        yield from _repeated(name, value)
