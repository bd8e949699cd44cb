"""Gives each `openapi` tool what its document says: description, schema and, for a GET, the effect."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from checkrein.config.document import Document
from checkrein.config.schema import Config
from checkrein.config.tools.parameters import listed_fields
from checkrein.config.tools.web import OpenApi
from checkrein.errors import InvalidInputError, suggest
from checkrein.openapi.operations import Operation, read_operation
from checkrein.openapi.spec import Spec


def without_access(tool: dict[str, Any]) -> dict[str, Any]:
    """A tool as it is written, less the address and the credentials of its operation."""
    if not isinstance(openapi := tool.get("openapi"), dict):
        return tool
    return tool | {"openapi": {key: openapi[key] for key in ("spec", "operation") if key in openapi}}


def with_operations(document: Document, config: Config, services: Collection[str]) -> Config:
    tools = dict(config.tools)
    specs: dict[Path, Spec | None] = {}
    for name, tool in config.tools.items():
        if (openapi := tool.openapi) is None:
            continue
        if openapi.spec not in specs:
            specs[openapi.spec] = _read_spec(document, name, openapi.spec)
        if (spec := specs[openapi.spec]) is None:
            continue
        try:
            operation = openapi._operation = read_operation(spec, openapi.operation)
        except InvalidInputError as error:
            document.complain(("tools", name, "openapi", "operation"), f'cannot use "{openapi.operation}": {error}')
            continue
        if "executor" in services:
            _check_access(document, name, openapi)
        if tool.parameters:
            _check_own_schema(document, name, tool.parameters, tool.bind, operation)
        described = {
            "description": tool.description or operation.description,
            "parameters": tool.parameters or operation.parameters,
            "effect": "read" if operation.is_read and "effect" not in tool.model_fields_set else tool.effect,
        }
        tools[name] = tool.model_copy(update=described)
    return config.model_copy(update={"tools": tools})


def _read_spec(document: Document, name: str, file: Path) -> Spec | None:
    try:
        return Spec(document.path.parent / file)
    except InvalidInputError as error:
        document.complain(("tools", name, "openapi", "spec"), f"cannot read {file}: {error}")
        return None


def _check_access(document: Document, name: str, openapi: OpenApi) -> None:
    place = ("tools", name, "openapi")
    if openapi.base_url is None:
        document.complain(place, f'"{name}" has no base_url, and the document\'s own servers are not used. Add it')
    for header in openapi._operation.headers:
        if header.lower() not in map(str.lower, openapi.headers):
            document.complain(place, f'"{openapi.operation}" requires the header {header}. Add it under headers')


def _check_own_schema(
    document: Document, name: str, schema: dict[str, Any], bound: Collection[str], operation: Operation
) -> None:
    """A tool may narrow its operation's schema, as long as the request can still be made."""
    place, given, required = ("tools", name, "parameters"), schema.get("properties"), schema.get("required")
    known = listed_fields(operation.parameters)
    for argument in given if isinstance(given, dict) else ():
        if known is not None and argument not in known:
            document.complain(place, f'the operation has no argument "{argument}". {suggest(argument, known)}')
    for argument in operation.parameters["required"]:
        if argument not in (*bound, *(required if isinstance(required, list) else ())):
            document.complain(place, f'the operation requires "{argument}". List it under required, or bind it')
