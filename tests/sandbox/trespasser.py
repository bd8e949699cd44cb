"""Tools that try a limit, each by a bounded amount, and say how far they got. They run as functions or as a command."""

import json
import os
import socket
import sys
import time
from pathlib import Path


def attempt(action: str, target: str) -> object:
    """Try something."""
    try:
        return {"got": ACTIONS[action](target)}
    except (OSError, MemoryError) as error:
        return {"refused": type(error).__name__}


def connect(port):
    socket.create_connection(("127.0.0.1", int(port)), timeout=2).close()
    return True


def environment(_):
    seen = [json.dumps(dict(os.environ))]
    for path in Path("/proc").glob("[0-9]*/environ"):
        if os.access(path, os.R_OK):
            try:
                seen.append(path.read_text())
            except PermissionError:
                continue
    return " ".join(seen)


def fork(count):
    for started in range(int(count)):
        try:
            if os.fork() == 0:
                os.setsid()
                time.sleep(20)
                os._exit(0)
        except BlockingIOError:
            return started
    return int(count)


def spin(seconds):
    while time.process_time() < float(seconds):
        pass


def linger(marker):
    fork(1)
    Path(marker).touch()
    time.sleep(20)


ACTIONS = {
    "read": lambda path: Path(path).read_text(),
    "list": lambda path: sorted(each.name for each in Path(path).iterdir()),
    "write": lambda path: Path(path).write_text("written"),
    "fill": lambda size: Path(os.environ["TMPDIR"], "file").write_bytes(bytes(int(size))),
    "allocate": lambda size: len(bytearray(int(size))),
    "say": lambda size: "x" * int(size),
    "complain": lambda size: sys.stderr.write("e" * int(size)),
    "user": lambda _: [os.getuid(), Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0]],
    "exit": lambda status: os._exit(int(status)),
    "connect": connect,
    "environment": environment,
    "fork": fork,
    "spin": spin,
    "linger": linger,
}

if __name__ == "__main__":
    print(json.dumps(attempt(*sys.argv[1:])))
