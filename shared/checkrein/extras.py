"""The optional parts of the install, and the one message for a part that is missing."""

import shlex
import sys
from importlib.util import find_spec

_MODULES = {"mcp": "mcp", "sql": "sqlglot", "otel": "opentelemetry.exporter.otlp.proto.http"}


def has_extra(extra: str) -> bool:
    try:
        return find_spec(_MODULES[extra]) is not None
    except ModuleNotFoundError:  # A package above it is missing.
        return False


def missing_extra(extra: str, *, python: str = sys.executable) -> str:
    """Two sentences with a command for the installer that installed Checkrein.

    The command names the extra's own packages. So it works wherever Checkrein came from, and asks no index for
    Checkrein's name, which anyone could register there.
    """
    from importlib.metadata import distribution

    installed = distribution("checkrein")
    marked = (requirement.partition(";") for requirement in installed.requires or ())
    packages = [package for package, _, marker in marked if f"extra == '{extra}'" in marker]
    by_uv = (installed.read_text("INSTALLER") or "").strip() == "uv"  # Its environments have no pip.
    install = ["uv", "pip", "install", "--python", python] if by_uv else [python, "-m", "pip", "install"]
    return f"the extra named {extra} is not installed. Run `{shlex.join([*install, *packages])}`."
