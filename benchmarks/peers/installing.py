"""The peers' programs, in the user's cache, and a network on which they can reach nothing but each other."""

import fcntl
import os
import shutil
import socket
import struct
import sys
from pathlib import Path
from typing import NoReturn

from deploy.local import LocalError, kafka, node, postgres
from deploy.local.cache import installed
from deploy.local.processes import run

PROGRAMS = Path(__file__).with_name("programs")
RESTATE_SERVER = "@restatedev/restate-server@1.8.1"

_ISOLATED = "BENCHMARKS_ISOLATED"
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def python() -> Path:
    pins = PROGRAMS / "pins.txt"

    def install(folder: Path) -> None:
        if not (uv := shutil.which("uv") or shutil.which("uv", path=Path(sys.executable).parent)):
            raise LocalError("The peers are installed with uv. Use `make compare`, which provides it.")
        run([sys.executable, "-m", "venv", "--without-pip", folder])
        options = ["--compile-bytecode", "--python", str(folder), "--requirement", str(pins)]
        run([uv, "pip", "install", *options], env=os.environ | {"UV_SYSTEM_CERTS": "1"})

    return installed("peers", pins.read_text() + sys.version, install) / "bin/python"


def restate_server() -> Path:
    folder = installed("restate", RESTATE_SERVER, lambda folder: node.install_package(RESTATE_SERVER, folder))
    return next(folder.glob("node_modules/@restatedev/restate-server-*/bin/restate-server"))


def isolate(*, with_kafka: bool) -> None:
    """Install what is needed, and go on in a network namespace: Restate's server asks GitHub for news as it starts."""
    if _ISOLATED not in os.environ:
        python()
        restate_server()
        if with_kafka:
            kafka.java_command()
            postgres.programs()
        _start_again()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _start_again() -> NoReturn:
    unshare = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    try:
        run([*unshare, "true"])
    except (OSError, LocalError) as error:
        raise LocalError(f"The comparison needs Linux, and the right to make a network namespace: {error}") from None
    os.execvpe("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]], os.environ | {_ISOLATED: "1"})
