"""An event loop on virtual time. Callbacks run in a fixed order, and those of a frozen process wait for its thaw."""

import asyncio
import heapq
from collections import deque
from contextvars import ContextVar, copy_context
from itertools import count

EPOCH = 1_800_000_000.0

PROCESS = ContextVar("process", default=None)
"""The simulated process that a callback belongs to. The world around the platform belongs to none."""


def now():
    return asyncio.get_running_loop().time()


class _Callback:
    __slots__ = ("arguments", "context", "function")

    def __init__(self, function, arguments, context):
        self.function, self.arguments = function, arguments
        self.context = copy_context() if context is None else context

    def cancel(self):
        self.function = None


class VirtualLoop(asyncio.AbstractEventLoop):
    def __init__(self, on_error):
        self._now, self._on_error = EPOCH, on_error
        self._ready, self._timers, self._order = deque(), [], count()
        self._held = {}
        self._tasks = []

    def run_until_complete(self, coroutine):
        """Run it, then cancel whatever else is left."""
        asyncio._set_running_loop(self)
        try:
            main = self.create_task(coroutine)
            self._run_ready()
            while not main.done():
                self._now, _, callback = heapq.heappop(self._timers)
                self._ready.append(callback)
                self._run_ready()
            for process in list(self._held):
                self.thaw(process)
            for task, _ in self._tasks:
                task.cancel()
            self._run_ready()
            return main.result()
        finally:
            asyncio._set_running_loop(None)

    def freeze(self, process):
        self._held.setdefault(process, [])

    def thaw(self, process):
        self._ready += self._held.pop(process, ())

    def is_frozen(self, process):
        return process in self._held

    def kill(self, process):
        self.thaw(process)
        for task, owner in self._tasks:
            if owner is process:
                task.cancel()

    def time(self):
        return self._now

    def call_soon(self, function, *arguments, context=None):
        self._ready.append(callback := _Callback(function, arguments, context))
        return callback

    def call_later(self, delay, function, *arguments, context=None):
        callback = _Callback(function, arguments, context)
        heapq.heappush(self._timers, (self._now + max(delay, 0), next(self._order), callback))
        return callback

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coroutine, *, name=None, context=None):
        task = asyncio.Task(coroutine, loop=self, name=name, context=context)
        self._tasks.append((task, PROCESS.get() if context is None else context.get(PROCESS)))
        return task

    def get_debug(self):
        return False

    def call_exception_handler(self, context):
        self._on_error(context.get("exception") or context["message"])

    def _run_ready(self):
        ready, held = self._ready, self._held
        while ready:
            callback = ready.popleft()
            if held and (process := callback.context.get(PROCESS)) in held:
                held[process].append(callback)
            elif callback.function:
                callback.context.run(callback.function, *callback.arguments)
