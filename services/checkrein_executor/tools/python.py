"""Tools that are typed Python functions. One that changes something is never interrupted, only given up on."""

import asyncio
import inspect
import logging
import pkgutil
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

import pydantic

from checkrein.config.fields import EffectKind
from checkrein.config.schema import Tool
from checkrein.config.tools.sandboxes import sandbox_of
from checkrein.errors import ToolError
from checkrein.functions import Signature
from checkrein.values import repaired
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.sandbox.function import FunctionRuntime
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.returns import refusal, result_json
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime

log = logging.getLogger("checkrein")


def runtime(tool: Tool, means: Means) -> Runtime:
    assert tool.python
    if sandbox_of(tool):
        return FunctionRuntime(tool.python, tool, means.site, means.clock)
    return PythonRuntime(tool.python, tool.effect, means.clock)


class PythonRuntime(Runtime):
    def __init__(self, reference: str, effect: EffectKind, clock: Clock) -> None:
        self.target, self._effect, self._clock = reference, effect, clock
        self._function = pkgutil.resolve_name(reference)
        self._signature = Signature(self._function)

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        task = asyncio.create_task(self._outcome(attempt))
        await asyncio.wait([task], timeout=max(0, attempt.deadline - self._clock()))
        if not task.done():
            still_running = self._effect != "read"
            yield Outcome("unknown", "The tool did not return in time.", "timeout", still_running)
            if not still_running:
                task.cancel()
                return
        yield await task

    async def _outcome(self, attempt: Attempt) -> Outcome:
        try:
            keywords = self._signature.bind(attempt.arguments, attempt.tool_context())
        except pydantic.ValidationError as error:
            return Outcome("failed", refusal(error), "invalid_arguments")
        if self._clock() >= attempt.deadline:
            return TOO_LATE
        try:
            result = await self._call(keywords)
        except ToolError as error:
            return Outcome("failed", repaired(str(error)), repaired(error.code)[:64])
        except Exception, SystemExit:
            log.exception("the tool %s raised an exception in call %s", attempt.tool, attempt.call_id)
            # An exception's text may hold anything, so it stays in the log.
            return Outcome(
                "failed" if self._effect == "read" else "unknown", "The tool raised an error.", "tool_failed"
            )
        return Outcome("done", result_json(result))

    async def _call(self, keywords: dict[str, Any]) -> Any:
        if inspect.iscoroutinefunction(self._function):
            return await self._function(**keywords)
        # A thread of its own: in a pool, functions that hang would keep others, and name lookups, from starting.
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        threading.Thread(target=copy_context().run, args=(self._call_into, future, keywords), daemon=True).start()
        result = await asyncio.wrap_future(future)
        return await result if inspect.isawaitable(result) else result

    def _call_into(self, future: Future[Any], keywords: dict[str, Any]) -> None:
        try:
            future.set_result(self._function(**keywords))
        except StopIteration as error:  # A future that is given one never finishes.
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)
