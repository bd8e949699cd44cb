"""Checkrein's SDK: a client for its API, and what a Python tool needs."""

from importlib import import_module
from typing import TYPE_CHECKING

from checkrein.errors import CheckreinError, ToolError

if TYPE_CHECKING:
    from checkrein.client import ApiError, AsyncClient, Client
    from checkrein.context import ToolContext
    from checkrein.functions import tool

__all__ = ["ApiError", "AsyncClient", "CheckreinError", "Client", "ToolContext", "ToolError", "tool"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts without pydantic and the services without httpx.
    if name not in __all__:
        raise AttributeError(f"module 'checkrein' has no attribute {name!r}")
    module = {"tool": "functions", "ToolContext": "context"}.get(name, "client")
    return getattr(import_module(f"checkrein.{module}"), name)
