"""What SQL and email tools have by default, and how their settings must agree with the rest of the tool."""

from contextlib import suppress
from typing import Any

from checkrein.config.document import Document
from checkrein.config.mail import EMAIL_DEFAULTS
from checkrein.config.schema import Tool
from checkrein.config.tools.sandboxes import real
from checkrein.config.tools.sql import Sql, parameter_names, query_defaults, server_of
from checkrein.errors import suggest
from checkrein.extras import has_extra, missing_extra
from checkrein.settings import SQLITE_FILE, Settings


def with_tool_defaults(data: dict[str, Any]) -> dict[str, Any]:
    """This works on the file as written, so that a service which never sees how a tool runs has the same defaults."""
    if not isinstance(tools := data.get("tools"), dict):
        return data
    return data | {"tools": {name: _with_defaults(tool) for name, tool in tools.items()}}


def _with_defaults(tool: Any) -> Any:
    match tool:
        case {"email": dict()}:
            return EMAIL_DEFAULTS | tool
        case {"sql": {"tables": list(tables)}}:
            return query_defaults(tables) | tool
    return tool


def check_sql_and_email(document: Document, name: str, tool: Tool) -> None:
    place = ("tools", name)
    if tool.email:
        _check_fixed(document, name, tool, "write", EMAIL_DEFAULTS["parameters"]["required"])
    if not tool.sql:
        return
    if _is_checkreins_own(document, tool.sql):
        complaint = "this is where Checkrein keeps its own data, which no tool may reach. Name another database"
        document.complain((*place, "sql", "database"), complaint)
    if tool.sql.tables:
        _check_fixed(document, name, tool, "read", ["query"])
        if not has_extra("sql"):
            document.complain((*place, "sql", "tables"), missing_extra("sql"))
    listed = properties if isinstance(properties := (tool.parameters or {}).get("properties"), dict) else {}
    for missing in (each for each in parameter_names(tool.sql.statement or "") if each not in listed):
        complaint = f'the statement needs a parameter named "{missing}". {suggest(missing, listed)}'
        document.complain((*place, "sql", "statement"), complaint)


def _check_fixed(document: Document, name: str, tool: Tool, effect: str, texts: list[str]) -> None:
    """A tool may narrow its default schema, and keeps the effect and the arguments of its kind."""
    if tool.effect != effect:
        document.complain(("tools", name, "effect"), f'"{name}" is a {effect} by its nature. Remove effect')
    for argument in texts:
        match tool.parameters:
            case {"properties": dict(listed), "required": list(required)} if argument in (*required, *tool.bind):
                if isinstance(schema := listed.get(argument), dict) and schema.get("type") == "string":
                    continue
        complaint = f'"{name}" needs a required parameter "{argument}" of type string. Add it, or remove parameters'
        document.complain(("tools", name, "parameters"), complaint)


def _is_checkreins_own(document: Document, sql: Sql) -> bool:
    """By its address. Under another name, it is recognised by its tables when a call connects."""
    settings = Settings.from_environment()
    if sql.file:
        return real(document.path.parent / sql.file) == real(settings.data_dir / SQLITE_FILE)
    with suppress(ValueError):  # The server reports a malformed address of its own.
        return server_of(settings.database_url or "") == server_of(sql.database.get_secret_value())
    return False
