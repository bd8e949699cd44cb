"""JSON Schema for tool arguments, closed by default: an argument that a schema does not list is refused."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

import jsonschema_rs

from checkrein.config.document import Place
from checkrein.errors import suggest

# Keywords that hold further schemas. The first two groups describe a value of their own, not more of the same one.
_NAMED_VALUES = {"properties", "patternProperties"}
_VALUES = {"items", "prefixItems", "additionalProperties", "unevaluatedProperties", "unevaluatedItems"}
_NAMED_PARTS = {"$defs", "definitions", "dependentSchemas"}
_PARTS = {"allOf", "anyOf", "oneOf"}
_CONDITIONS = {"not", "if", "then", "else", "contains", "propertyNames"}
_MORE_FIELDS = {"$ref", "patternProperties", "dependentSchemas", "if", *_PARTS}
_ASSERTIONS = (
    "type enum const format pattern minLength maxLength multipleOf minimum maximum exclusiveMinimum exclusiveMaximum "
    "minItems maxItems uniqueItems minContains maxContains required dependentRequired minProperties maxProperties"
)
_ANNOTATIONS = (
    "$schema $id $ref $anchor $comment $dynamicRef $dynamicAnchor title description default example examples "
    "deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema discriminator sensitive"
)
_KEYWORDS = _NAMED_VALUES | _VALUES | _NAMED_PARTS | _PARTS | _CONDITIONS | {*f"{_ASSERTIONS} {_ANNOTATIONS}".split()}


def compile_schema(schema: dict[str, Any], *, discreet: bool = False) -> jsonschema_rs.Validator:
    """Raises ValueError(message, place within the schema), also for a misspelt keyword, which would check nothing.

    The errors of a `discreet` validator quote no value.
    """
    if schema.get("type", "object") != "object":
        raise ValueError("arguments are always an object. Write type: object", ("type",))
    check_schema(schema)
    closed = {"unevaluatedProperties": False, **_closed(schema)}
    return jsonschema_rs.Draft202012Validator(
        closed, offline=True, validate_formats=True, mask="the value" if discreet else None
    )


def check_schema(schema: dict[str, Any]) -> None:
    """Raises ValueError(message, place within the schema)."""
    try:
        jsonschema_rs.Draft202012Validator(schema, offline=True)
    except jsonschema_rs.ValidationError as error:
        raise ValueError(f"this is not a valid JSON Schema: {error.message}", error.instance_path) from None
    except ValueError as error:
        raise ValueError(f"this is not JSON: {error}", ()) from None
    for place, part in _walk(schema, ()):
        for keyword in part.keys() - _KEYWORDS:
            # Tools written for models often say `optional`. Unless it is false, it promises no check.
            if not keyword.startswith("x-") and (keyword != "optional" or part[keyword] is False):
                raise ValueError(f'unknown keyword "{keyword}". {suggest(keyword, _KEYWORDS)}', (*place, keyword))


def listed_fields(schema: Any) -> dict[str, Any] | None:
    """An object's fields with their schemas, or None if it may have others or is put together from parts."""
    if not (
        isinstance(schema, dict) and isinstance(schema.get("properties"), dict) and _MORE_FIELDS.isdisjoint(schema)
    ):
        return None
    is_open = schema.get("additionalProperties", False) is not False or schema.get("unevaluatedProperties", False)
    return None if is_open else dict(schema["properties"])


def without(schema: dict[str, Any], hidden: Collection[str]) -> dict[str, Any]:
    """The schema as the model is shown it."""
    shown = {"type": "object", **schema}
    if "properties" in schema:
        shown["properties"] = {name: part for name, part in schema["properties"].items() if name not in hidden}
    if "required" in schema:
        shown["required"] = [name for name in schema["required"] if name not in hidden]
    return shown


def find_faults(validator: jsonschema_rs.Validator, value: Any) -> str | None:
    """Say what is wrong with a value, if anything is."""
    if validator.is_valid(value):
        return None
    errors = islice(validator.iter_errors(value), 5)
    return "; ".join(": ".join((*map(str, error.instance_path), error.message))[:300] for error in errors)


def _walk(schema: Any, place: Place) -> Iterator[tuple[Place, dict[str, Any]]]:
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from _walk(item, (*place, index))
    elif isinstance(schema, dict):
        yield place, schema
        for keyword, value in schema.items():
            if keyword in _NAMED_VALUES | _NAMED_PARTS:
                for name, item in value.items():
                    yield from _walk(item, (*place, keyword, name))
            elif keyword in _VALUES | _PARTS | _CONDITIONS:
                yield from _walk(value, (*place, keyword))


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """Close each nested object that lists its fields. One that lists none is free-form on purpose."""
    copy: dict[str, Any] = deepcopy(schema)
    for place, part in list(_walk(copy, ())):
        is_value = _VALUES.intersection(place[-1:]) or _NAMED_VALUES.intersection(place[-2:-1])
        if is_value and "properties" in part and _CONDITIONS.isdisjoint(place):
            part.setdefault("unevaluatedProperties", False)
    return copy
