"""`checkrein import mcp`: a server's tools as entries to review. Whatever it hints, each is a write for review."""

import asyncio
import io
import os
import re
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from ruamel.yaml import YAML

from checkrein.config.document import verbatim
from checkrein.config.tools.mcp import McpServer
from checkrein.config.tools.parameters import compile_schema
from checkrein.errors import ConfigError, UnavailableError
from checkrein.extras import has_extra, missing_extra
from checkrein.settings import load_variables
from checkrein.text.visible import inert
from checkrein_cli.output.terminal import say, warn

if TYPE_CHECKING:
    from mcp.types import Tool

PATIENCE_SECONDS = 60


def import_mcp(options: Namespace) -> None:
    if not has_extra("mcp"):
        raise ConfigError(missing_extra("mcp"))
    load_variables(Path(".env"))
    try:
        server = McpServer.model_validate(_section(options, _value_of))
    except ValidationError as error:
        raise ConfigError(f"{error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    entries: dict[str, Any] = {}
    for tool, pin in asyncio.run(_pinned_tools(server)):
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64]
        try:
            if not name or name in entries:
                raise ValueError("its name is empty, or too much like another")
            compile_schema(tool.input_schema)
        except ValueError as error:
            warn(f"{tool.name} is left out: {error.args[0]}")
            continue
        entries[name] = {
            "description": _literal(tool.description or ""),
            "parameters": _literal(tool.input_schema),
            "mcp": _section(options, "${{{}}}".format) | {"tool": _literal(tool.name), "pin": pin},
            "effect": "write",
            "approval": "review",
        }
    yaml, text = YAML(), io.StringIO()
    yaml.width = 120
    yaml.dump({"tools": entries}, text)
    say(*text.getvalue().splitlines())


async def _pinned_tools(server: McpServer) -> list[tuple[Tool, str]]:
    from checkrein_executor.tools.mcp_connection import connect, explain, list_tools, pin_of  # They need the extra.

    try:
        async with asyncio.timeout(PATIENCE_SECONDS), connect(server, Path.cwd(), {}) as session:
            return [(tool, pin_of(tool)) for tool in await list_tools(session)]
    except Exception as error:
        remedy = "Check --url and --header" if server.url else "Run the command by hand, and check --env"
        raise UnavailableError(f"cannot list the MCP server's tools: {explain(error)}. {remedy}.") from None


def _section(options: Namespace, fill: Callable[[str], str]) -> dict[str, Any]:
    """Credentials are named by their variables, so that they are neither typed nor printed."""
    section = {
        "url": options.url,
        "headers": {name: fill(variable) for name, _, variable in (each.partition("=") for each in options.header)},
        "command": list(options.command),
        "env": {variable: fill(variable) for variable in options.env},
    }
    return {key: value for key, value in section.items() if value}


def _value_of(variable: str) -> str:
    if variable not in os.environ:
        raise ConfigError("--header NAME=VARIABLE and --env VARIABLE each name a variable. Export it first.")
    return os.environ[variable]


def _literal(value: Any) -> Any:
    """A server's text hides nothing from its reviewer, and never reads one of the config's variables."""
    if isinstance(value, dict):
        return {inert(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    if isinstance(value, str):
        return verbatim("\n".join(map(inert, value.split("\n"))))
    return value
