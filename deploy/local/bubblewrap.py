"""Bubblewrap, which sandboxed tools need. Installing it takes no root."""

import os
import shutil
import sys

from deploy.local.cache import conda
from deploy.local.processes import LocalError


def provide_bubblewrap() -> None:
    """If the machine has none, put conda-forge's on the PATH of this process and its children."""
    if shutil.which("bwrap"):
        return
    if sys.platform != "linux":
        raise LocalError("The sandbox needs bubblewrap, which runs only on Linux.")
    try:
        prefix = conda("bubblewrap", "bubblewrap >=0.8")
    except LocalError as error:
        raise LocalError(f"{error}\nOr install it yourself: sudo apt-get install bubblewrap") from error
    os.environ["PATH"] += f"{os.pathsep}{prefix / 'bin'}"
