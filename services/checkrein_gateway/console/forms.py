"""A form for a call's arguments, made from the tool's schema. A field that is left alone keeps its exact value."""

import json
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

from checkrein.errors import InvalidInputError
from checkrein.values import parse_exact, to_json
from checkrein_gateway.console import exact

_ABSENT: Any = object()


@dataclass
class Field:
    """`text` is what its control holds: a `text` as it is, and any other kind as JSON. Empty, the value is absent."""

    keys: tuple[str, ...]
    name: str
    schema: dict[str, Any]
    kind: Literal["text", "number", "choice", "json"]
    text: str
    choices: list[tuple[str, str]]
    is_required: bool
    is_fixed: bool
    fault: str | None = None

    @property
    def lines(self) -> int:
        return min(12, self.text.count("\n") + 1 + len(self.text) // 60)


@dataclass(slots=True)
class Change:
    """None stands for a value that is absent."""

    name: str
    before: str | None
    after: str | None


def fields(schema: dict[str, Any], arguments: dict[str, Any], bound: Collection[str]) -> list[Field]:
    return list(_fields(schema, schema, arguments, (), bound))


def filled(form: list[Field], sent: Mapping[str, str], arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments with what was typed. Each field takes the text that was sent for it, and notes its fault."""
    edited = deepcopy(arguments)
    for index, field in enumerate(form):
        text = sent.get(f"field-{index}", field.text)
        if field.is_fixed or text == field.text:
            continue
        field.text, parent = text, edited
        for key in field.keys[:-1]:
            parent = parent[key]
        try:
            if field.kind == "text" and (text or field.is_required):
                parent[field.keys[-1]] = text
            elif text.strip() or field.is_required:
                parent[field.keys[-1]] = _read(field, text)
            else:
                parent.pop(field.keys[-1], None)
        except InvalidInputError as error:
            field.fault = str(error)
    return edited


def changes(before: dict[str, Any], after: dict[str, Any], parent: str = "") -> list[Change]:
    found = []
    for key in before | after:
        old, new, name = before.get(key, _ABSENT), after.get(key, _ABSENT), exact.path(parent, key)
        if isinstance(old, dict) and isinstance(new, dict):
            found += changes(old, new, name)
        elif (texts := [None if each is _ABSENT else exact.shown(each) for each in (old, new)])[0] != texts[1]:
            found.append(Change(name, *texts))
    return found


def _read(field: Field, text: str) -> Any:
    value = parse_exact(text)
    if field.kind == "number" and type(value) not in (int, float):
        raise InvalidInputError("it is not a number")
    return value


def _fields(
    root: dict[str, Any],
    schema: dict[str, Any],
    values: dict[str, Any],
    parents: tuple[str, ...],
    bound: Collection[str],
) -> Iterator[Field]:
    listed = schema.get("properties", {})
    for key in values | listed:
        keys, value, own = (*parents, key), values.get(key, _ABSENT), _resolved(root, listed.get(key))
        is_fixed = keys[0] in bound
        if isinstance(value, dict) and own.get("properties"):
            yield from _fields(root, own, value, keys, bound)
        elif value is not _ABSENT or not is_fixed:
            name = ".".join(exact.path("", each) for each in keys)
            options = own.get("enum") or ([True, False] if own.get("type") == "boolean" else [])
            choices = [(_as_json(each), exact.shown(each)) for each in options]
            kind, text = _control(own, value, bool(choices))
            choices = choices if value is _ABSENT or text in dict(choices) else [(text, exact.shown(value)), *choices]
            yield Field(keys, name, own, kind, text, choices, key in schema.get("required", ()), is_fixed)


def _control(
    schema: dict[str, Any], value: Any, has_choices: bool
) -> tuple[Literal["text", "number", "choice", "json"], str]:
    as_json = "" if value is _ABSENT else _as_json(value)
    if has_choices:
        return "choice", as_json
    if value is _ABSENT and schema.get("type") == "string":
        return "text", ""
    if isinstance(value, str) and exact.visible(value) == value:  # Hidden characters can be edited only as escapes.
        return "text", value
    if type(value) in (int, float) or (value is _ABSENT and schema.get("type") in ("number", "integer")):
        return "number", as_json
    return "json", as_json


def _as_json(value: Any) -> str:
    return exact.visible(
        json.dumps(value, ensure_ascii=False, indent=2) if isinstance(value, dict | list) else to_json(value)
    )


def _resolved(root: dict[str, Any], schema: Any) -> dict[str, Any]:
    """Look through the two ways in which typed functions wrap a schema: "or null", and a local definition."""
    if not isinstance(schema, dict):
        return {}
    if len(others := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        schema = _resolved(root, others[0]) | schema
    target = root.get("$defs", {}).get(str(schema.get("$ref")).removeprefix("#/$defs/"))
    return target | schema if isinstance(target, dict) else dict(schema)
