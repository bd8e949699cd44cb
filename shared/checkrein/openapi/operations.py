"""An operation as a tool: one flat object of arguments, and for each argument its place in the request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import unquote

from checkrein.config.tools.parameters import compile_schema
from checkrein.errors import InvalidInputError
from checkrein.openapi.schemas import UNIONS, Schemas
from checkrein.openapi.spec import Endpoint, Node, Spec, well_formed

MAX_DESCRIPTION_CHARACTERS = 1024
FORM = "application/x-www-form-urlencoded"

Location = Literal["path", "query", "field", "body"]

_STYLES = {"path": ("simple", "label", "matrix"), "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject")}
_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;[ -~]*)?")
_SENT_ANYWAY = {"accept", "content-type", "authorization", "idempotency-key"}


@dataclass(frozen=True)
class Slot:
    """Where an argument goes: a parameter, a `field` of the body, or the whole `body`. The style `json` is ours."""

    location: Location
    name: str
    style: str = "json"
    explode: bool = True


@dataclass
class Operation:
    """`headers` names those that the document requires. They are the config's to give, never the model's."""

    method: str
    path: str
    description: str
    parameters: Node = field(default_factory=lambda: {"type": "object", "properties": {}, "required": []})
    slots: dict[str, Slot] = field(default_factory=dict)
    headers: list[str] = field(default_factory=list)
    media_type: str | None = None
    body_schema: Node | None = None

    @property
    def is_read(self) -> bool:
        return self.method in ("GET", "HEAD")

    def add(self, slot: Slot, schema: Any, *, required: bool) -> None:
        name = slot.name
        while name in self.slots:
            name = f"{'body' if slot.location == 'field' else slot.location}_{name}"
        self.slots[name], self.parameters["properties"][name] = slot, schema
        if required:
            self.parameters["required"].append(name)


def read_operation(spec: Spec, name: str) -> Operation:
    """Raises InvalidInputError, with the reason why it cannot be a tool."""
    endpoint, schemas = spec.endpoint(name), Schemas(spec)
    if endpoint.method == "TRACE":
        raise InvalidInputError("TRACE would show the model the credentials. Leave it out")
    if not endpoint.path.startswith("/") or {".", ".."} & set(unquote(endpoint.path).split("/")):
        raise InvalidInputError("its path must start with / and stay under base_url. Correct the document")
    with well_formed():
        operation = Operation(endpoint.method, endpoint.path, _description(endpoint))
        for parameter in _parameters(spec, endpoint):
            _add_parameter(operation, parameter, schemas)
        body = spec.follow(endpoint.node.get("requestBody", {}))
        if body.get("content") and not operation.is_read:
            _add_body(operation, body, schemas)
        elif body.get("required"):
            raise InvalidInputError("it requires a body, which has no content or is that of a GET. Use a Python tool")
        for schema in (operation.parameters, operation.body_schema):
            if schema and schemas.definitions:
                schema["$defs"] = schemas.definitions
        _check(operation)
    return operation


def _description(endpoint: Endpoint) -> str:
    summary, details = (" ".join(str(endpoint.node.get(key) or "").split()) for key in ("summary", "description"))
    text = details if details.startswith(summary.rstrip(".")) else f"{summary.rstrip('.')}. {details}".strip()
    return (text or str(endpoint))[:MAX_DESCRIPTION_CHARACTERS]


def _parameters(spec: Spec, endpoint: Endpoint) -> list[Node]:
    """Those of the path come first, so that in a clash they keep their names."""
    written = [spec.follow(each) for node in (endpoint.item, endpoint.node) for each in node.get("parameters") or ()]
    distinct = {(each["in"], each["name"]): each for each in written}
    return sorted(distinct.values(), key=lambda each: each["in"] != "path")


def _add_parameter(operation: Operation, parameter: Node, schemas: Schemas) -> None:
    location, name = parameter["in"], str(parameter["name"])
    required = location == "path" or bool(parameter.get("required"))
    if location in ("header", "cookie"):
        if required and name.lower() not in _SENT_ANYWAY:
            operation.headers.append(name if location == "header" else "Cookie")
        return
    if content := parameter.get("content"):
        [(media_type, holder), *_] = content.items()
        slot = Slot(location, name) if _JSON.fullmatch(media_type) else _styled(location, name, {})
    else:
        slot, holder = _styled(location, name, parameter), parameter
    operation.add(slot, _described(schemas.convert(holder.get("schema", {})), parameter), required=required)


def _styled(location: Location, name: str, written: Node) -> Slot:
    styles = _STYLES["query" if location == "field" else location]
    if (style := written.get("style", styles[0])) not in styles:
        raise InvalidInputError(f'"{name}" has the style {style}, which is not one for its place. Correct the document')
    return Slot(location, name, style, bool(written.get("explode", style == "form")))


def _described(schema: Any, owner: Node) -> Any:
    text = owner.get("description")
    return schema | {"description": text} if text and isinstance(schema, dict) else schema


def _add_body(operation: Operation, body: Node, schemas: Schemas) -> None:
    content = body["content"]
    usable = [*filter(_JSON.fullmatch, content), *(each for each in content if each.partition(";")[0] in (FORM, "*/*"))]
    if not usable:
        raise InvalidInputError(f"its body is {' or '.join(content)}, not JSON or a form. Use a Python tool")
    media = content[usable[0]] or {}
    operation.media_type = usable[0].partition(";")[0].strip().replace("*/*", "application/json")
    schema = schemas.follow(schemas.convert(media.get("schema", {})))
    if not (fields := _fields(schema, schemas)):
        if operation.media_type == FORM:
            raise InvalidInputError("its form lists no fields. List them in the document")
        operation.add(Slot("body", "body"), _described(schema, body), required=bool(body.get("required")))
        return
    required = _required(schema, schemas)
    for name, options in fields.items():
        encoding = media.get("encoding", {}).get(name, {})
        is_styled = operation.media_type == FORM and not _JSON.fullmatch(encoding.get("contentType", ""))
        slot = _styled("field", name, encoding) if is_styled else Slot("field", name)
        operation.add(slot, options[0] if len(options) == 1 else {"anyOf": options}, required=name in required)
    if schema.get("additionalProperties", False) is not False:
        operation.parameters["additionalProperties"] = schema["additionalProperties"]
    # Model providers refuse a union at the top of a tool's schema, so how the fields go together is checked apart.
    operation.body_schema = schema | {"type": "object"}


def _variants(schema: Node, schemas: Schemas) -> Iterator[Node]:
    return (schemas.follow(each) for key in UNIONS for each in schema.get(key, ()) if each.get("type") != "null")


def _fields(schema: Node, schemas: Schemas) -> dict[str, list[Any]]:
    """Each field that the object or one of its variants has, with the schemas that it may follow."""
    own = schema.get("properties", {})
    fields = {name: [each] for name, each in own.items()}
    for variant in (*_variants(schema, schemas), *schema.get("allOf", ())):
        for name, options in _fields(variant, schemas).items():
            if name not in own:
                known = fields.setdefault(name, [])
                known += [each for each in options if each not in known]
    return fields


def _required(schema: Node, schemas: Schemas) -> set[str]:
    by_variant = [_required(each, schemas) for each in _variants(schema, schemas)]
    return set(schema.get("required", ())) | (set.intersection(*by_variant) if by_variant else set())


def _check(operation: Operation) -> None:
    declared = {slot.name for slot in operation.slots.values() if slot.location == "path"}
    if odd := declared ^ set(re.findall(r"\{([^{}]+)\}", operation.path)):
        raise InvalidInputError(f'its path and its parameters disagree about "{min(odd)}". Correct the document')
    try:
        compile_schema(operation.parameters)
        compile_schema(operation.body_schema or {})
    except ValueError as error:
        raise InvalidInputError(f"{str(error.args[0])[:300]}. Correct the document") from None
