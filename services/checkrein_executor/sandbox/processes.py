"""A tool's process, watched without blocking the loop. What it prints is kept only up to a limit."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

MAX_LOG_BYTES = 4000
CHUNK_BYTES = 65536


class Process:
    """Starts at once, in a session of its own and so with no terminal. Raises OSError. `end` must follow."""

    def __init__(
        self,
        words: Sequence[str],
        folder: Path,
        max_output_bytes: int,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self.output, self.errors = bytearray(), bytearray()
        self._max_output_bytes = max_output_bytes
        self._loop, self._changed = asyncio.get_running_loop(), asyncio.Event()
        pipe = subprocess.PIPE
        # Not the loop's own subprocesses: uvloop copies the whole executor with fork, where this uses vfork.
        self._child = child = subprocess.Popen(
            words,
            0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=folder,
            env=env,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        assert child.stdin and child.stdout and child.stderr  # noqa: PT018 - It only narrows the types.
        self._stdin, self._stdout, self._stderr = child.stdin, child.stdout, child.stderr
        for stream in (self._stdin, self._stdout, self._stderr):
            os.set_blocking(stream.fileno(), False)
        self._loop.add_reader(self._stdout.fileno(), self._read, self._stdout, self.output, max_output_bytes + 1)
        self._loop.add_reader(self._stderr.fileno(), self._read, self._stderr, self.errors, MAX_LOG_BYTES)

    @property
    def status(self) -> int | None:
        return self._child.poll()

    @property
    def overflowed(self) -> bool:
        return len(self.output) > self._max_output_bytes

    @property
    def never_began(self) -> bool:
        """Whether there is proof that the program did not run."""
        return False

    def send(self, data: bytes | memoryview) -> None:
        """Give it all of its input, as fast as it reads."""
        try:
            rest = memoryview(data)[self._stdin.write(data) or 0 :]
        except BrokenPipeError:
            rest = memoryview(b"")
        if rest:
            self._loop.add_writer(self._stdin.fileno(), self.send, rest)
        else:
            self._close(self._stdin)

    async def spoke(self) -> bool:
        """Wait for its first output, and say whether any came."""
        await self._until(lambda: bool(self.output) or self._stdout.closed)
        return bool(self.output)

    async def finish(self) -> None:
        """Wait until it has exited, or printed too much."""
        await self._until(lambda: self.overflowed or self._stdout.closed)
        if not self.overflowed:
            await self._exit()

    async def end(self) -> None:
        """Kill whatever still runs."""
        if self.status is None or not self._stdout.closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        if not self._stderr.closed:
            self._read(self._stderr, self.errors, MAX_LOG_BYTES)
        for stream in (self._stdin, self._stdout, self._stderr):
            self._close(stream)
        await self._exit()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _exit(self) -> None:
        pause = 0.001
        while self.status is None:
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.05)

    def _read(self, stream: IO[bytes], kept: bytearray, limit: int) -> None:
        if chunk := stream.read(CHUNK_BYTES):
            kept += chunk[: limit - len(kept)]
        elif chunk is not None:
            self._close(stream)
        self._changed.set()

    def _close(self, stream: IO[bytes]) -> None:
        if not stream.closed:
            self._loop.remove_reader(stream.fileno())
            self._loop.remove_writer(stream.fileno())
            stream.close()
