"""Node.js from conda-forge, and packages from npm. Only tests use them."""

import os
from pathlib import Path

from deploy.local.cache import conda
from deploy.local.processes import run


def programs() -> Path:
    return conda("node", "nodejs 26.*") / "bin"


def install_package(package: str, folder: Path) -> None:
    env = os.environ | {"PATH": f"{programs()}{os.pathsep}{os.defpath}", "NODE_USE_SYSTEM_CA": "1"}
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    run([programs() / "npm", "install", "--prefix", folder, *options, package], env=env)
