"""Programs installed once per user. A folder counts as installed only after its install has run to the end."""

import asyncio
import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rattler

from deploy.local.processes import LocalError

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "checkrein"


def installed(name: str, recipe: str, install: Callable[[Path], None], cache: Path = USER_CACHE) -> Path:
    """Return the folder that `install` filled, calling it only if it has never finished for this recipe."""
    folder = cache / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    finished = folder / ".installed"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            print(f"Installing {name} into {folder}", file=sys.stderr)
            # Built in place, because conda packages record their own location.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            finished.touch()
    return folder


def conda(name: str, *specs: str, cache: Path = USER_CACHE) -> Path:
    """Return a prefix that holds these conda-forge packages."""

    async def link(prefix: Path) -> None:
        gateway = rattler.Gateway(cache_dir=cache / "repodata")
        records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)

    def install(prefix: Path) -> None:
        with ThreadPoolExecutor() as thread:  # The caller may be inside an event loop of its own.
            try:
                thread.submit(asyncio.run, link(prefix)).result()
            except Exception as error:  # rattler's errors share no base class.
                raise LocalError(f"Could not install {name}. Check that conda-forge is reachable: {error}") from error

    return installed(name, " ".join(specs), install, cache)
