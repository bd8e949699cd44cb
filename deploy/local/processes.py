"""Child processes that log to a file and never outlive the program that started them."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self

import psutil

START_SECONDS = 120
STOP_SECONDS = 60
POLL_SECONDS = 0.02
TAIL_LINES = 30

# Below the range that outgoing connections draw from, so none of them takes the port of a server that is restarting.
_PORTS = random.SystemRandom().sample(range(10_000, 32_000), 22_000)


class LocalError(Exception):
    """A local program could not be installed, started or stopped."""


def free_port() -> int:
    """Return an unused loopback port, which no other program that uses this function gets until this one ends."""
    while True:
        # Its server may start much later, or restart, so the same number in UDP is held as a reservation.
        with socket.socket(type=socket.SOCK_DGRAM) as reservation, suppress(OSError):
            reservation.bind(("127.0.0.1", port := _PORTS.pop()))
            if is_free(port):
                reservation.detach()
                return port


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def answers(port: int, path: str) -> bool:
    """Tell whether a GET on loopback is answered with 200."""
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", path)
        with connection.getresponse() as response:
            return response.status == 200
    except OSError, HTTPException:
        return False
    finally:
        connection.close()


def run(command: Sequence[str | Path], **options: Any) -> str:
    """Run a command to its end and return its output. Raises LocalError, quoting the output, if it fails."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    if result.returncode != 0:
        raise LocalError(f"{command[0]} exited with {result.returncode}:\n{_tail(result.stdout + result.stderr)}")
    return str(result.stdout)


def _tail(text: str) -> str:
    return "\n".join(text.splitlines()[-TAIL_LINES:])


class Process:
    """A server that can be crashed and started again. Every start appends to the same log."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        self.command = command
        self.log = log
        self.env = env
        self._options = options
        self._child: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    @property
    def pid(self) -> int:
        return self._started.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def _started(self) -> subprocess.Popen[bytes]:
        if self._child is None:
            raise LocalError(f"{self.log.stem} is not running. Start it first.")
        return self._child

    def start(self) -> None:
        if self.running:
            raise LocalError(f"{self.log.stem} is already running. Kill or terminate it first.")
        self.kill()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            # A session of its own keeps Ctrl-C from it, so that servers stop in order.
            self._child = subprocess.Popen(
                self.command,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._options,
            )
        # The pipe closes however this program ends, even by SIGKILL.
        self._guard = subprocess.Popen(
            ["sh", "-c", f"read _; kill -s KILL -- -{self.pid}"], stdin=subprocess.PIPE, start_new_session=True
        )

    def output(self) -> str:
        """Return what it has logged since its latest start."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        """Raises LocalError with the end of the log if the process exits, or is not ready in time."""
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if not self.running:
                raise self._failure(f"exited with {self._started.returncode}")
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {START_SECONDS} s")
            time.sleep(POLL_SECONDS)

    def send(self, number: signal.Signals) -> None:
        self._started.send_signal(number)

    def terminate(self, number: signal.Signals = signal.SIGTERM) -> int:
        """Ask it to stop and return its exit code. Raises LocalError, after killing it, if it does not."""
        self.send(number)
        self.send(signal.SIGCONT)
        try:
            return self._started.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            raise self._failure(f"still ran {STOP_SECONDS} s after {number.name}") from None
        finally:
            self.kill()

    def kill(self) -> None:
        """Crash it, together with its children. Does nothing to a process that has stopped."""
        if self._child is None:
            return
        if self.running:
            os.kill(self.pid, signal.SIGSTOP)  # It must neither fork nor react while its children die.
            children = psutil.Process(self.pid).children(recursive=True)
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    while child.status() != psutil.STATUS_ZOMBIE:
                        time.sleep(POLL_SECONDS)
            self._child.kill()
        self._child.wait()
        with self._guard:
            self._guard.kill()

    def _failure(self, what: str) -> LocalError:
        return LocalError(f"{self.log.stem} {what}. The end of {self.log}:\n{_tail(self.output())}")


class Server:
    """A context manager whose clean-up also runs when its start fails half way."""

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self._open(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _open(self, cleanup: ExitStack) -> None:
        raise NotImplementedError
