"""What commands and sandboxed functions share: a deadline, and what the end of a process proves."""

import asyncio
import logging
from abc import abstractmethod
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from checkrein.config.schema import Sandbox, Tool
from checkrein.config.tools.sandboxes import sandbox_of
from checkrein.redaction.credentials import secrets_among
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.sandbox.bubblewrap import Sandboxed, visible_files
from checkrein_executor.sandbox.processes import Process
from checkrein_executor.sandbox.site import Site
from checkrein_executor.tools.masking import masked
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime

NOT_STARTED = Outcome("retry", "The tool could not be started.", "not_started")

_NAMESPACES = "It needs bubblewrap 0.8 or later, util-linux and the right to make namespaces: see docs/sandbox.md"

log = logging.getLogger("checkrein")


class ProcessRuntime(Runtime):
    starts_process = True

    def __init__(self, program: object, tool: Tool, site: Site, clock: Clock) -> None:
        self._effect, self._site, self._clock = tool.effect, site, clock
        self._sandbox = sandbox = sandbox_of(tool) or Sandbox(enabled=False)
        self.is_sandboxed = sandbox.enabled
        self.target = [program, sandbox.model_dump(mode="json", exclude={"env"}), sorted(sandbox.env)]
        self._secrets = secrets_among({name: value.get_secret_value() for name, value in sandbox.env.items()})

    @abstractmethod
    async def rehearse(self) -> None:
        """Do all that a call would, short of running the tool. Raises OSError with the cause."""

    def keep_warm(self, cleanup: AsyncExitStack) -> None:
        """Have processes wait for calls, if that saves time."""

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        if self._clock() >= attempt.deadline:
            yield TOO_LATE
            return
        async with AsyncExitStack() as cleanup:
            outcome = await self._attempt(attempt, cleanup)
        yield outcome

    @abstractmethod
    async def _attempt(self, attempt: Attempt, cleanup: AsyncExitStack) -> Outcome: ...

    async def _try_grants(self, program: Path) -> None:
        """Start the sandbox, and test from inside that its user may do what was granted. Raises OSError."""
        files = visible_files(self._sandbox, self._site, [program])
        needs = [("-x", "run", program), *(("-r", "read", path) for path in self._sandbox.read)]
        for flag, verb, path in [*needs, *(("-w", "write", path) for path in self._sandbox.write)]:
            process = Sandboxed(["/usr/bin/test", flag, str(path)], self._sandbox, self._site, files)
            try:
                await process.finish()
            finally:
                await process.end()
            if process.status and process.errors:
                raise OSError(f"the sandbox does not start ({self._last_words(process)}). {_NAMESPACES}")
            if process.status:
                raise PermissionError(f"the sandbox's user, nobody under root, may not {verb} {path}. Give it access")

    def _watch(self, process: Process, attempt: Attempt, cleanup: AsyncExitStack) -> None:
        def log_errors() -> None:
            if process.errors:
                log.warning(
                    "the tool %s wrote in call %s: %r", attempt.tool, attempt.call_id, self._text(process.errors)
                )

        cleanup.callback(log_errors)
        cleanup.push_async_callback(process.end)

    def _not_started(self, attempt: Attempt, error: OSError) -> Outcome:
        log.error("the tool %s could not be started for call %s: %s", attempt.tool, attempt.call_id, error)
        return NOT_STARTED

    async def _shortfall(self, process: Process, attempt: Attempt) -> Outcome | None:
        """Wait for the process. Unless it exits with 0, say what came of it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(attempt.deadline - self._clock()):
                await process.finish()
                if process.overflowed:
                    return self._broke(f"The tool gave over {self._sandbox.output:,} bytes.", "output_too_large")
                if process.never_began:
                    return NOT_STARTED
                if not process.status:
                    return None
                ended = self._broke(f"The tool ended with status {process.status}.")
                # A process that was killed may have printed only the start of what it had to say.
                is_killed = not 0 < process.status < 128
                return replace(ended, body=self._text(process.output), is_partial=is_killed)
        return Outcome("unknown", "The tool did not finish in time, and was stopped.", "timeout")

    def _broke(self, message: str, code: str = "tool_failed") -> Outcome:
        return Outcome("failed" if self._effect == "read" else "unknown", message, code)

    def _text(self, printed: bytearray) -> str:
        return masked(printed.decode(errors="replace"), self._secrets)

    def _last_words(self, process: Process) -> str:
        return self._text(process.errors).strip().rpartition("\n")[2] or f"it ended with status {process.status}"
