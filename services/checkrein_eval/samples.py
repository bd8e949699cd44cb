"""Arguments that a tool's schema is likely to accept. Whether the gate does accept them shows when they are tried."""

import math
from collections.abc import Iterator
from typing import Any

from checkrein.config.schema import Tool
from checkrein.expressions.cel import mentions

MAX_DEPTH = 6

_FORMATS = {
    "email": "someone@example.com",
    "date": "2030-01-01",
    "date-time": "2030-01-01T12:00:00Z",
    "time": "12:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "uri": "https://example.com/",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
}


def sample_arguments(tool: Tool, variant: int = 0) -> dict[str, Any]:
    """What the model would give. Each `variant` has other values, where the schema leaves a choice."""
    schema = tool.parameters or {}
    # A rule or a cap that reads an argument denies a call which leaves it out.
    read = read_by(
        *(rule.when for rule in tool.rules), *(each or "" for cap in tool.caps for each in (cap.amount, cap.by))
    )
    wanted = [*schema.get("required", ()), *(name for name in schema.get("properties", ()) if name in read)]
    arguments = dict(_sample({**schema, "type": "object", "required": wanted}, schema, variant, 0))
    if tool.email:
        arguments["to"] = tool.email.to[0].replace("*@", "someone@").replace("@*", "@example.com")
    if tool.sql and tool.sql.tables:
        arguments["query"] = f"SELECT {variant} FROM {tool.sql.tables[0]}"
    return {name: value for name, value in arguments.items() if name not in tool.bind}


def sample_context(tool: Tool) -> dict[str, Any]:
    """What the tool's bound arguments and caps read from a run's context."""
    context: dict[str, Any] = {}
    schema = tool.parameters or {}
    sources = [(source, schema.get("properties", {}).get(name, {})) for name, source in tool.bind.items()]
    sources += [(cap.by, {}) for cap in tool.caps if cap.by]
    for source, shape in sources:
        for *path, last in (each.chain for each in mentions(source) if each.variable == "context" and each.chain):
            holder = context
            for name in path:
                holder = holder[name] = inner if isinstance(inner := holder.get(name), dict) else {}
            holder.setdefault(last, _sample(shape, schema, 0, 0))
    return context


def read_by(*sources: str) -> set[str]:
    """The arguments that these expressions mention."""
    return {each.chain[0] for source in sources for each in mentions(source) if each.variable == "args" and each.chain}


def amounts(tool: Tool) -> Iterator[str]:
    """The arguments that are numbers of the model's choosing, and are not named like an id."""
    schema = tool.parameters or {}
    for name, shape in schema.get("properties", {}).items():
        is_id = name.lower() == "id" or name.endswith(("_id", "Id", "ID"))
        if _kind(_resolved(shape, schema)) in ("number", "integer") and not is_id and name not in tool.bind:
            yield name


def _sample(shape: Any, root: dict[str, Any], variant: int, depth: int) -> Any:
    shape = _resolved(shape, root)
    if choices := ([shape["const"]] if "const" in shape else shape.get("enum") or shape.get("examples")):
        return choices[variant % len(choices)]
    if "example" in shape or depth > MAX_DEPTH:
        return shape.get("example")
    match _kind(shape):
        case "object":
            listed = shape.get("properties", {})
            return {name: _sample(listed.get(name), root, variant, depth + 1) for name in shape.get("required", ())}
        case "array":
            count = min(max(shape.get("minItems", 1), 1), shape.get("maxItems", 100), 100)
            return [_sample(shape.get("items"), root, variant + at, depth + 1) for at in range(count)]
        case "number" | "integer":
            least = math.ceil(max(shape.get("minimum", 1), shape.get("exclusiveMinimum", 0) + 1))
            return min(least + variant, shape.get("maximum", math.inf), shape.get("exclusiveMaximum", math.inf) - 1)
        case "boolean":
            return True
    text = f"x{variant}".ljust(min(shape.get("minLength", 0), 1000), "x")[: shape.get("maxLength")]
    return _FORMATS.get(shape.get("format", ""), text)


def _resolved(shape: Any, root: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """A schema with what it refers to merged in, and of its alternatives the first."""
    if not isinstance(shape, dict) or depth > MAX_DEPTH:
        return {}
    parts = [*shape.get("allOf", ()), *shape.get("anyOf", ())[:1], *shape.get("oneOf", ())[:1]]
    if reference := shape.get("$ref"):
        target: Any = root
        for name in reference.split("/")[1:]:
            target = target.get(name) if isinstance(target, dict) else None
        parts.append(target)
    merged = dict(shape)
    for part in (_resolved(each, root, depth + 1) for each in parts):
        merged = part | merged
        merged["properties"] = part.get("properties", {}) | merged.get("properties", {})
        merged["required"] = [*part.get("required", ()), *merged.get("required", ())]
    return merged


def _kind(shape: dict[str, Any]) -> str:
    kinds = shape.get("type") or ("object" if shape.get("properties") else "string")
    return str(next((kind for kind in kinds if kind != "null"), "null") if isinstance(kinds, list) else kinds)
