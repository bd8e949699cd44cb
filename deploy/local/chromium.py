"""The system's Chromium, and axe-core to check pages in it."""

import os
import shutil
from pathlib import Path

from deploy.local.cache import installed
from deploy.local.node import install_package
from deploy.local.processes import LocalError, run

AXE_CORE = "axe-core@4.14.2"

_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_INSTALL = "apt-get update && apt-get install --yes --no-install-recommends chromium"


def provide_chromium() -> str:
    """Return its path. If the machine has none, Debian's is installed where that asks for no password."""
    if not _found() and shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo")):
        as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
        try:
            run([*as_root, "sh", "-c", f"export DEBIAN_FRONTEND=noninteractive; {_INSTALL}"])
        except LocalError as error:
            raise LocalError(f"{error}\nInstall Chromium yourself: sudo apt-get install chromium") from error
    if path := _found():
        return path
    raise LocalError("The console's tests need Chromium. Install it: sudo apt-get install chromium")


def axe_script() -> Path:
    folder = installed("axe", AXE_CORE, lambda folder: install_package(AXE_CORE, folder))
    return folder / "node_modules/axe-core/axe.min.js"


def _found() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)
