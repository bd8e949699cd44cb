"""Python tools in a sandbox. Each sandbox imports the function, says that it is ready, serves one call and ends."""

import asyncio
import pickle
import pkgutil
import sys
from collections import deque
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import get_args, get_type_hints

import pydantic

from checkrein.config.schema import Tool
from checkrein.context import ToolContext
from checkrein.functions import Signature
from checkrein.values import parse_leniently, repaired, to_json
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.sandbox.bubblewrap import Sandboxed, visible_files
from checkrein_executor.sandbox.mounts import Mount, import_path, python_code
from checkrein_executor.sandbox.runtime import NOT_STARTED, ProcessRuntime
from checkrein_executor.sandbox.site import Site
from checkrein_executor.tools.returns import refusal
from checkrein_executor.tools.runtime import TOO_LATE, Clock

SPARES_PER_TOOL = 2

_ENTRY = "import sys; sys.path[:] = sys.argv[2:]; from checkrein_executor.sandbox.inside import main; main(sys.argv[1])"


class FunctionRuntime(ProcessRuntime):
    def __init__(self, reference: str, tool: Tool, site: Site, clock: Clock) -> None:
        super().__init__(reference, tool, site, clock)
        function = pkgutil.resolve_name(reference)
        # Converting here spares the sandbox pydantic's import. A type of the tool's own may run its code, so not those.
        is_standard = all(map(_is_standard, _parameter_types(function)))
        self._signature = Signature(function) if is_standard else None
        self._words = [sys.executable, "-I", "-B", "-c", _ENTRY, reference, *import_path()]
        self._code = python_code(reference)
        self._spares: deque[Sandboxed] = deque()
        self._wanted_spares = 0

    async def rehearse(self) -> None:
        await self._try_grants(Path("/usr/bin/test"))
        process = self._start(self._files())
        try:
            is_ready = await process.spoke()
        finally:
            await process.end()
        if not is_ready:
            raise OSError(f"it cannot be imported in its sandbox ({self._last_words(process)}). Grant what it needs")

    def keep_warm(self, cleanup: AsyncExitStack) -> None:
        self._wanted_spares = self._site.allot_spares(SPARES_PER_TOOL)
        cleanup.push_async_callback(self._cool)
        self._replenish()

    async def _attempt(self, attempt: Attempt, cleanup: AsyncExitStack) -> Outcome:
        context = attempt.tool_context()
        try:
            keywords = self._signature.bind(attempt.arguments, context) if self._signature else None
        except pydantic.ValidationError as error:
            return Outcome("failed", refusal(error), "invalid_arguments")
        try:
            request = pickle.dumps((keywords, attempt.arguments, context))
        except TypeError:  # A lazy Iterable cannot travel, so the sandbox converts after all.
            request = pickle.dumps((None, attempt.arguments, context))
        cleanup.callback(self._replenish)
        try:
            process = await self._take()
            self._watch(process, attempt, cleanup)
            if not await asyncio.wait_for(process.spoke(), attempt.deadline - self._clock()):
                return NOT_STARTED
        except TimeoutError:
            return TOO_LATE
        except OSError as error:
            return self._not_started(attempt, error)
        if self._clock() >= attempt.deadline:
            return TOO_LATE
        process.send(request)
        shortfall = await self._shortfall(process, attempt)
        return self._outcome(self._text(process.output), shortfall, cut=process.overflowed)

    def _outcome(self, reply: str, shortfall: Outcome | None, *, cut: bool) -> Outcome:
        kind, _, body = reply.removeprefix("\n").partition("\n")
        if kind == "done" and cut and self._effect != "read":  # It has returned, so its effect has happened.
            return Outcome("done", to_json({"incomplete": True, "start": body}), is_partial=True)
        if shortfall:
            return shortfall
        match kind, parse_leniently(body):
            case "done", result:
                return Outcome("done", to_json(result))
            case "failed", [str(message), str(code)]:
                return Outcome("failed", repaired(message), repaired(code)[:64])
        return self._broke("The tool raised an error.")

    async def _take(self) -> Sandboxed:
        """A spare serves only if it sees the files that a new sandbox would."""
        files = self._files()
        while self._spares:
            spare = self._spares.popleft()
            if spare.status is None and spare.files == files:
                return spare
            await spare.end()
        return self._start(files)

    def _replenish(self) -> None:
        with suppress(OSError):  # The next call meets the same fault, and reports it.
            while len(self._spares) < self._wanted_spares:
                self._spares.append(self._start(self._files()))

    async def _cool(self) -> None:
        self._wanted_spares = 0
        while self._spares:
            await self._spares.pop().end()

    def _files(self) -> list[Mount]:
        return visible_files(self._sandbox, self._site, self._code)

    def _start(self, files: list[Mount]) -> Sandboxed:
        return Sandboxed(self._words, self._sandbox, self._site, files)


def _parameter_types(function: object) -> list[object]:
    hints = get_type_hints(function, include_extras=True)
    return [hint for name, hint in hints.items() if name != "return" and hint is not ToolContext]


def _is_standard(hint: object) -> bool:
    package = getattr(hint, "__module__", "builtins").partition(".")[0]
    return package in sys.stdlib_module_names and all(map(_is_standard, get_args(hint)))
