"""The files that a sandbox sees. A private path is left out, not covered: a cover slips when its file is replaced."""

import importlib.util
import os
import site
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from checkrein.config.tools.sandboxes import real

SYSTEM = [Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib64")]
SYSTEM += [Path("/etc", name) for name in ("alternatives", "ld.so.cache", "localtime")]
NETWORK = [
    Path("/etc", name)
    for name in ("hosts", "resolv.conf", "nsswitch.conf", "ssl/certs", "pki/tls/certs", "pki/ca-trust")
]


class Mount(NamedTuple):
    """`inode` tells whether `source` is still the file that was mounted."""

    option: Literal["--ro-bind", "--bind", "--symlink"]
    source: str
    place: str
    inode: int = 0


def plan(readable: Iterable[Path], writable: Iterable[Path], private: Collection[Path]) -> list[Mount]:
    """A readable path that is missing is left out. Raises OSError for a writable one."""
    hidden = {str(path) for path in private}
    holders = {str(parent) for path in private for parent in path.parents}

    def show(source: str, place: str) -> Iterator[Mount]:
        if source in holders:
            for entry in sorted(os.scandir(source), key=lambda entry: entry.name):
                if entry.path in hidden:
                    continue
                if entry.is_symlink():
                    yield Mount("--symlink", str(Path(entry).readlink()), f"{place}/{entry.name}")
                else:
                    yield from show(entry.path, f"{place}/{entry.name}")
        elif not any(_within(source, path) for path in hidden):
            yield Mount("--ro-bind", source, place, Path(source).stat().st_ino)

    mounts: list[Mount] = []
    shown: list[str] = []
    for place in sorted(set(map(os.path.normpath, readable))):
        if not any(_within(place, other) for other in shown) and os.access(place, os.F_OK):
            shown.append(place)
            mounts += show(os.path.realpath(place), place)
    for path in writable:
        if (source := str(real(path))) in holders or any(_within(source, each) for each in hidden):
            raise PermissionError(f"{path} leads to the config file, .env or the data folder")
        mounts.append(Mount("--bind", source, os.path.normpath(path), path.stat().st_ino))
    return mounts


def python_code(reference: str) -> list[Path]:
    """The interpreter, what is installed, and from other folders on the import path only modules and packages."""
    installed = [Path(folder) for folder in (sys.prefix, sys.base_prefix, site.getusersitepackages())]
    found = list(installed)
    for package in ("checkrein", "checkrein_executor", reference.replace(":", ".").partition(".")[0]):
        if spec := importlib.util.find_spec(package):
            found += map(Path, spec.submodule_search_locations or [str(spec.origin)])
    for folder in map(Path, import_path()):
        if not any(folder.is_relative_to(each) for each in installed):
            found += [*folder.glob("*.py"), *folder.glob("*.so"), folder / "__pycache__"]
            found += [marker.parent for marker in folder.glob("*/__init__.py")]
    return found


def import_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
