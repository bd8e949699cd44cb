"""From a file to a checked Config, holding only the parts and secrets that the given services need."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from checkrein.config.document import Document, Place
from checkrein.config.fields import Section
from checkrein.config.privacy import with_marks_of
from checkrein.config.references import check_references
from checkrein.config.schema import PRIVATE_KEYS, Config, Tool
from checkrein.config.tools.builtin import with_builtin_tools
from checkrein.config.tools.operations import with_operations, without_access
from checkrein.config.tools.sql_and_email import with_tool_defaults
from checkrein.errors import suggest, summarize
from checkrein.functions import Signature
from checkrein.settings import load_variables
from checkrein.values import digest, to_json

_SECTIONS = {
    "planner": {"principals", "oidc", "models", "tools", "agents", "triggers", "budgets", "max_queued_runs"},
    "executor": {"principals", "oidc", "tools", "agents", "processes"},
    "approval": {"principals", "oidc", "approval_systems", "notifications", "console"},
    "audit": {"principals", "oidc", "audit"},
    "gateway": {"oidc", "console"},
}
_FOR_ALL = {"privacy"}

Excerpt = Callable[[dict[str, Any]], dict[str, Any]]


def load_config(path: Path, services: Collection[str] = tuple(_SECTIONS), *, excerpt: Excerpt | None = None) -> Config:
    """Read the file. Raises ConfigError, naming line, cause and remedy for each mistake.

    A `.env` file beside it supplies variables that are not set, and Python tools are imported from its folder.
    A command that runs no service gives an `excerpt`, which picks the parts to read.
    """
    document = Document(path)
    load_variables(path.parent / ".env")
    written = with_tool_defaults(document.data)
    needed = document.substitute(excerpt(written) if excerpt else needed_by(services, written), os.environ)
    document.check()
    try:
        config = Config.model_validate(needed)
    except ValidationError as error:
        for mistake in error.errors():
            if mistake["type"] != "default_factory_not_called":
                document.complain(mistake["loc"], explain_mistake(mistake, Config, "the file"))
        document.check()
        raise
    config = with_operations(document, with_builtin_tools(document, config), services)
    tools = {name: _described(document, name, tool) for name, tool in config.tools.items()}
    document.check()
    config = config.model_copy(update={"tools": tools})
    config._file, config._secret_files = path.absolute(), document.secret_files
    config._version = digest(to_json(document.data))[:12]
    check_references(document, config, services)
    document.check()
    return config


def needed_by(services: Collection[str], data: dict[str, Any]) -> dict[str, Any]:
    unneeded = set(Config.model_fields).difference(_FOR_ALL, *(_SECTIONS.get(service, ()) for service in services))
    empty = {name for name in Config.model_fields if data.get(name) is None}
    needed = {name: section for name, section in data.items() if name not in unneeded | empty}
    if "gateway" not in services and isinstance(needed.get("console"), dict):
        needed["console"] = {**needed["console"], "oidc": None}
    if "tools" in unneeded:
        needed["privacy"] = with_marks_of(data.get("tools"), needed.get("privacy", {}))
    if "executor" not in services and isinstance(needed.get("tools"), dict):
        needed["tools"] = {
            name: {**without_access(tool), **dict.fromkeys(PRIVATE_KEYS)} if isinstance(tool, dict) else tool
            for name, tool in needed["tools"].items()
        }
    return needed


def _described(document: Document, name: str, tool: Tool) -> Tool:
    """Give a tool the description and the schema that it does not state itself."""
    if tool.python is None:
        return tool.model_copy(update={"parameters": tool.parameters or {"type": "object", "properties": {}}})
    if (folder := str(document.path.parent.resolve())) not in sys.path:
        sys.path.append(folder)
    try:
        function = pkgutil.resolve_name(tool.python)
        schema = Signature(function).schema()
    except Exception as error:  # Importing runs the user's code.
        remedy = "Name a typed function that is installed or lies beside this file"
        document.complain(("tools", name, "python"), f"cannot load {tool.python} ({summarize(error)}). {remedy}")
        return tool
    description = tool.description or inspect.getdoc(function)
    return tool.model_copy(update={"description": description, "parameters": tool.parameters or schema})


def explain_mistake(mistake: ErrorDetails, root: type[Section], root_name: str) -> str:
    place = tuple(part for part in mistake["loc"] if part != "[key]")
    parent = ".".join(map(str, place[:-1])) or root_name
    if mistake["type"] == "extra_forbidden":
        return f'{parent} has the unknown key "{place[-1]}". {suggest(place[-1], _keys_at(root, place[:-1]))}'
    if mistake["type"] == "missing":
        return f'{parent} has no "{place[-1]}". Add it'
    cause = "it needs keys and values under it" if mistake["type"] == "model_type" else mistake["msg"]
    cause = cause.removeprefix("Value error, ").replace("Input should", "it should")
    return f"{'.'.join(map(str, place)) or root_name}: {cause}"


def _keys_at(root: type[Section], place: Place) -> list[str]:
    """The keys that the section at `place` may have."""
    kind: Any = root
    for part in place:
        kind = get_args(kind)[-1] if get_origin(kind) in (dict, list) else _fields(kind)[str(part)]
        while get_origin(kind) in (UnionType, Union, Annotated):
            kind = get_args(kind)[0]
    return list(_fields(kind))


def _fields(section: type[Section]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in section.model_fields.items()}
