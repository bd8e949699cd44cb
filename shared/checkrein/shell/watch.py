"""Requests that wait for a state to change. A commit in this process wakes them; one elsewhere is polled for."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable

POLL_SECONDS = 0.5
# Another replica may have come and gone between two sweeps.
LONE_POLL_SECONDS = 5.0


class Watchers:
    def __init__(self, *, exclusive: bool) -> None:
        self._poll_seconds = self._lone_seconds = float("inf") if exclusive else LONE_POLL_SECONDS
        self._waiting: defaultdict[str, set[asyncio.Future[None]]] = defaultdict(set)
        self._released = False

    async def wait[T](
        self, signal: str, seconds: float, look: Callable[[], Awaitable[T]], ready: Callable[[T], bool]
    ) -> T:
        """Return what `look` finds, as soon as it is `ready` or the time is up."""
        loop = asyncio.get_running_loop()
        end = loop.time() + seconds
        while True:
            changed = loop.create_future()
            self._waiting[signal].add(changed)
            try:
                found = await look()
                if ready(found) or self._released or (left := end - loop.time()) <= 0:
                    return found
                timer = loop.call_later(min(left, self._poll_seconds), _wake, changed)
                await changed
                timer.cancel()
            finally:
                self._waiting[signal].discard(changed)
                if not self._waiting[signal]:
                    del self._waiting[signal]

    def notify(self, signals: Iterable[str]) -> None:
        for signal in signals:
            for changed in self._waiting.get(signal, ()):
                _wake(changed)

    def note_replicas(self, *, has_others: bool) -> None:
        """Once there are others, those who wait look again, and from then on more often."""
        before, self._poll_seconds = self._poll_seconds, POLL_SECONDS if has_others else self._lone_seconds
        if self._poll_seconds < before:
            self.notify(self._waiting)

    def release(self) -> None:
        """Answer every waiting request now, and let none wait from here on."""
        self._released = True
        self.notify(self._waiting)


def _wake(changed: asyncio.Future[None]) -> None:
    if not changed.done():
        changed.set_result(None)
