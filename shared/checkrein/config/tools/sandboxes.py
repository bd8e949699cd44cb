"""Which tools run in a sandbox, and what no grant can open to them."""

import os
from pathlib import Path

from checkrein.config.document import Document
from checkrein.config.schema import Sandbox, Tool
from checkrein.settings import Settings


def sandbox_of(tool: Tool) -> Sandbox | None:
    if tool.sandbox:
        return tool.sandbox if tool.sandbox.enabled else None
    can_be_strict = "strict" in (tool.level, *(rule.then for rule in tool.rules))
    return Sandbox() if tool.command or (tool.python and can_be_strict) else None


def private_paths(config_file: Path, *secret_files: Path) -> set[Path]:
    """The config file, its secrets and the data folder, present or not: where they are named and where that leads."""
    named = [config_file, *secret_files, Settings.from_environment().data_dir]
    named += [folder / name for folder in (config_file.parent, Path.cwd()) for name in (".env", ".checkrein")]
    return {form for path in named for form in (real(path), real(path.parent) / path.name)}


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def check_sandbox(document: Document, name: str, tool: Tool) -> None:
    if not (tool.sandbox and tool.sandbox.enabled):
        return
    place, private = ("tools", name, "sandbox"), private_paths(document.path, *document.secret_files)
    if not (tool.command or tool.python):
        document.complain(place, "only command and Python tools run in a sandbox. Remove it")
    for variable, value in tool.sandbox.env.items():
        if "\0" in value.get_secret_value():
            document.complain((*place, "env", variable), "a variable cannot hold a NUL character. Remove it")
    for key, paths in (("read", tool.sandbox.read), ("write", tool.sandbox.write)):
        for index, path in enumerate(paths):
            if fault := _fault(document.path.parent / path, private, writable=key == "write"):
                document.complain((*place, key, index), f'"{path}" {fault}')


def _fault(path: Path, private: set[Path], *, writable: bool) -> str | None:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a folder that is closed to us.
        return "does not exist. Create it, or remove the grant"
    path = real(path)
    if path == Path("/") or path.parts[1] in ("proc", "dev", "sys", "scratch"):
        return "is a part of the system that the sandbox has its own of. Grant the folders that the tool needs"
    if any(path.is_relative_to(each) for each in private):
        return "is the config file, .env or in the data folder, which no sandbox sees. Grant another path"
    if writable and any(each.is_relative_to(path) for each in private):
        return "holds the config file, .env or the data folder, so writing there could replace them. Grant a subfolder"
    return None
