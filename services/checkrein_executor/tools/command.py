"""Tools that are programs. No shell reads their words, and only an exit status of 0 proves anything."""

import os
import shutil
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from checkrein.config.schema import Tool
from checkrein.config.tools.commands import fill, placeholders
from checkrein.values import parse_leniently, to_json
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.sandbox.bubblewrap import SEARCH_PATH, Sandboxed, visible_files
from checkrein_executor.sandbox.processes import Process
from checkrein_executor.sandbox.runtime import ProcessRuntime
from checkrein_executor.sandbox.site import Site
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime


def runtime(tool: Tool, means: Means) -> Runtime:
    assert tool.command
    return CommandRuntime(tool.command, tool, means.site, means.clock)


class CommandRuntime(ProcessRuntime):
    def __init__(self, words: list[str], tool: Tool, site: Site, clock: Clock) -> None:
        super().__init__(words, tool, site, clock)
        self._words, self._in_words = words, set(placeholders(*words))

    def check(self, arguments: dict[str, Any]) -> None:
        fill(self._words, arguments)

    async def rehearse(self) -> None:
        program = self._program()
        if self.is_sandboxed:
            await self._try_grants(Path(program))

    async def _attempt(self, attempt: Attempt, cleanup: AsyncExitStack) -> Outcome:
        words = fill(self._words, attempt.arguments)
        if self._clock() >= attempt.deadline:
            return TOO_LATE
        try:
            process = self._start([self._program(), *words[1:]])
        except OSError as error:
            return self._not_started(attempt, error)
        self._watch(process, attempt, cleanup)
        rest = {name: value for name, value in attempt.arguments.items() if name not in self._in_words}
        process.send(f"{to_json(rest)}\n".encode())
        if shortfall := await self._shortfall(process, attempt):
            return shortfall
        text = self._text(process.output)
        return Outcome("done", to_json(parse_leniently(text) if text else None))

    def _start(self, words: list[str]) -> Process:
        if not self.is_sandboxed:
            return Process(words, self._site.folder, self._sandbox.output)
        return Sandboxed(words, self._sandbox, self._site, visible_files(self._sandbox, self._site, [Path(words[0])]))

    def _program(self) -> str:
        name = self._words[0]
        granted = self._sandbox.env.get("PATH")
        search_path = granted.get_secret_value() if granted else SEARCH_PATH if self.is_sandboxed else None
        if found := shutil.which(os.path.normpath(self._site.folder / name) if "/" in name else name, path=search_path):
            return found
        raise FileNotFoundError(f'"{name}" is not a program that can be run. Install it, or give its path')
