"""From OpenAPI's schemas to the JSON Schema of a request, in the plain form that models read best.

References are written out and `allOf` is merged. Only what is recursive, or too much to write out, goes to `$defs`.
"""

import re
from typing import Any

from checkrein.errors import InvalidInputError
from checkrein.openapi.spec import Node, Spec

MAX_WRITTEN_OUT = 3000
MAX_SCHEMAS = 50_000

UNIONS = ("oneOf", "anyOf")

_REMARKS = {"description", "default", "example", "deprecated"}
_ASSERTIONS = {
    *("type", "enum", "const", "pattern", "minLength", "maxLength", "multipleOf", "minimum", "maximum"),
    *("exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("required", "dependentRequired", "minProperties", "maxProperties"),
}
_VALUES = {"items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems"}
_CONDITIONS = {"not", "if", "then", "else", "contains", "propertyNames"}
_BASE64 = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


class Schemas:
    """Converts the schemas of one operation, and collects the `definitions` that they refer to."""

    def __init__(self, spec: Spec) -> None:
        self.definitions: Node = {}
        self._spec, self._count = spec, 0
        self._names: dict[str, str] = {}
        self._open: set[str] = set()

    def convert(self, written: Any) -> Any:
        """The schema of one value. Like a tool's own schema, it refuses the fields that it does not list."""
        if isinstance(written, bool):
            return written
        return self._part(written) | ({"unevaluatedProperties": False} if self._lists_fields(written) else {})

    def follow(self, schema: Node) -> Node:
        """A converted schema, with its definition in place of a reference to it."""
        if "$ref" not in schema:
            return schema
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        return {**self.definitions[schema["$ref"].rpartition("/")[2]], **rest}

    def _part(self, written: Any) -> Node:
        """It is left open, since the value may have the fields of other parts too."""
        if isinstance(written, bool) or ("$ref" not in written and "allOf" not in written):
            return self._build(written)
        shared = {key: value for key, value in written.items() if key not in _REMARKS}
        return self._shared(shared) | {key: value for key, value in written.items() if key in _REMARKS}

    def _shared(self, written: Node) -> Node:
        """One that is met again within itself is given a name there, and is defined once it is complete."""
        key = repr(written)
        if key not in self._names and key not in self._open:
            self._open.add(key)
            schema = self._build(written)
            self._open.remove(key)
            if key not in self._names and self._count <= MAX_WRITTEN_OUT:
                return schema
            self.definitions[self._name(key, written)] = schema
        return {"$ref": f"#/$defs/{self._name(key, written)}"}

    def _name(self, key: str, written: Node) -> str:
        title = re.sub(r"(?a)\W", "_", written.get("$ref", "part").rpartition("/")[2])
        return self._names.setdefault(key, f"{title}_{len(self._names) + 1}")

    def _build(self, written: Any) -> Node:
        self._count += 1
        if self._count > MAX_SCHEMAS:
            raise InvalidInputError(f"its schema has over {MAX_SCHEMAS:,} parts. Describe it as an http tool")
        flat = self._flatten(written)
        schema = {key: value for key, value in flat.items() if key in _REMARKS or key in _ASSERTIONS or key == "format"}
        schema |= {key: self.convert(value) for key, value in flat.items() if key in _VALUES}
        schema |= {key: self._build(value) for key, value in flat.items() if key in _CONDITIONS}
        if "properties" in flat:
            fields = {name: each for name, each in flat["properties"].items() if not self._is_read_only(each)}
            schema["properties"] = {name: self.convert(each) for name, each in fields.items()}
            if "required" in schema:
                dropped = flat["properties"].keys() - fields.keys()
                schema["required"] = [name for name in schema["required"] if name not in dropped]
        if "patternProperties" in flat:
            schema["patternProperties"] = {key: self.convert(each) for key, each in flat["patternProperties"].items()}
        if "dependentSchemas" in flat:
            schema["dependentSchemas"] = {key: self._build(each) for key, each in flat["dependentSchemas"].items()}
        if "prefixItems" in flat:
            schema["prefixItems"] = [self.convert(each) for each in flat["prefixItems"]]
        for key in ("allOf", *UNIONS):
            if key in flat:
                tag = flat.get("discriminator") if key in UNIONS else None
                schema[key] = [self._part(_tagged(each, tag)) for each in flat[key]]
        _spell_out_format(schema)
        return _or_null(schema) if self._spec.is_3_0 and flat.get("nullable") else schema

    def _is_read_only(self, written: Any) -> bool:
        return self._flatten(written).get("readOnly") is True

    def _lists_fields(self, written: Any) -> bool:
        flat = self._flatten(written)
        variants = [(self._lists_fields(each), self._flatten(each)) for key in UNIONS for each in flat.get(key, ())]
        objects = [lists for lists, variant in variants if "object" in variant.get("type", "object")]
        is_open = "additionalProperties" in flat or "unevaluatedProperties" in flat
        return not is_open and bool(flat.get("properties") or (objects and all(objects)))

    def _flatten(self, written: Any, chain: tuple[str, ...] = ()) -> Node:
        """Merge a schema with its reference and its `allOf`. `chain` holds the references that led to it."""
        if isinstance(written, bool):
            return {} if written else {"not": {}}
        flat = _modern({key: value for key, value in written.items() if key not in ("$ref", "allOf")})
        for key in UNIONS:  # A subtype inherits its parent's fields, but not the choice among the subtypes.
            if any(isinstance(each, dict) and each.get("$ref") in chain for each in flat.get(key, ())):
                del flat[key]
        if reference := written.get("$ref"):
            _merge(flat, self._flatten(self._spec.at(reference), (*chain, reference)))
        for part in written.get("allOf", ()):
            _merge(flat, self._flatten(part, chain))
        return flat


def _merge(flat: Node, part: Node) -> None:
    for key, value in part.items():
        if flat.setdefault(key, value) == value:
            continue
        if key == "properties":
            both = {name: {"allOf": [each, value[name]]} for name, each in flat[key].items() if name in value}
            flat[key] = flat[key] | value | both
        elif key in ("required", "allOf"):
            flat[key] = [*flat[key], *(each for each in value if each not in flat[key])]
        elif key == "items":
            flat[key] = {"allOf": [flat[key], value]}
        elif key in (*_ASSERTIONS, *UNIONS, "not"):
            flat["allOf"] = [*flat.get("allOf", ()), {key: value}]


def _modern(schema: Node) -> Node:
    """Replace the flags of older drafts."""
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    return schema


def _tagged(variant: Any, discriminator: Node | None) -> Any:
    """A discriminator tells variants apart that their schemas may not, so each is given its own tag."""
    if not (discriminator and "$ref" in variant):
        return variant
    name, field = variant["$ref"].rpartition("/")[2], discriminator["propertyName"]
    tags = [tag for tag, target in discriminator.get("mapping", {}).items() if target in (name, variant["$ref"])]
    return {"allOf": [variant], "properties": {field: {"enum": tags or [name]}}, "required": [field]}


def _spell_out_format(schema: Node) -> None:
    """JSON Schema does not know OpenAPI's own formats, and would check nothing."""
    if schema.get("format") == "byte":
        schema.setdefault("pattern", _BASE64)
    elif schema.get("format") in ("int32", "int64") and schema.get("type") != "string":
        limit = 2 ** (int(schema.pop("format")[3:]) - 1)
        schema.setdefault("minimum", -limit)
        schema.setdefault("maximum", limit - 1)


def _or_null(schema: Node) -> Node:
    if isinstance(schema.get("type"), str) and schema.keys().isdisjoint(("allOf", *UNIONS)):
        return schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]}
