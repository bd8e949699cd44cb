"""Follows a run's events across broken connections, so that each comes once and in order. Nothing here does I/O."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager

import httpx
import msgspec

from checkrein.client.wire import ApiError, Request, Server
from checkrein.errors import UnavailableError
from checkrein.protocols import sse
from checkrein.resources import RESTING_STATUSES, RunEvent

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 2.0


def events_request(run_id: str, after: str | None = None) -> Request[RunEvent]:
    return Request(RunEvent, "GET", "/v1/runs/{id}/events", run_id, headers={"Last-Event-ID": after})


class Subscription:
    """Until it is `over`: pause, then within `connection` send the request, `accept` the response and `feed` it."""

    def __init__(self, server: Server, run_id: str, after: str | None, patience_seconds: float) -> None:
        self._server, self._run_id, self._after, self._patience_seconds = server, run_id, after, patience_seconds
        self._frames = sse.Frames()
        self._has_connected = False
        self._lost_at: float | None = None
        self.over = False
        self.pause_seconds = 0.0

    @contextmanager
    def connection(self) -> Generator[httpx.Request]:
        """Raises UnavailableError if the first connection fails, or if no later one is to be had in time."""
        self._frames = sse.Frames()
        try:
            with self._server.reached():
                yield self._server.encode(events_request(self._run_id, self._after))
        except UnavailableError:
            self._lost_at = self._lost_at or time.monotonic()
            if not self._has_connected or time.monotonic() - self._lost_at > self._patience_seconds:
                raise
        self.pause_seconds = min(max(FIRST_PAUSE_SECONDS, 2 * self.pause_seconds), LONGEST_PAUSE_SECONDS)

    def accept(self, response: httpx.Response) -> bool:
        """Whether events follow. If not, read the body and pass the response to `conclude`."""
        if response.status_code != 200 or not response.headers.get("content-type", "").startswith(sse.MEDIA_TYPE):
            return False
        self._has_connected, self._lost_at = True, None
        return True

    def conclude(self, response: httpx.Response) -> None:
        """Raises ApiError, unless the server says that there is nothing more."""
        if response.status_code != 204:
            self._server.decode(events_request(self._run_id), response)

    def feed(self, chunk: bytes) -> Iterator[RunEvent]:
        for frame in self._frames.feed(chunk):
            try:
                event = msgspec.json.decode(frame.data, type=RunEvent)
            except msgspec.DecodeError:
                raise ApiError(
                    200, "unexpected_answer", "These are not Checkrein's events. Check CHECKREIN_URL."
                ) from None
            self._after, self.pause_seconds = event.id, 0
            self.over = event.run is not None and event.run.status in RESTING_STATUSES
            yield event
            if self.over:
                return
