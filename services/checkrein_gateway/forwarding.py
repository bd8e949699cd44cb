"""Passes requests on to a service in another process, taking its replicas in turn."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Mapping

from starlette.requests import Request
from starlette.responses import Response
from yarl import URL

from checkrein.api.requests import MAX_WAIT_SECONDS
from checkrein.api.routes import read_body
from checkrein.api.streams import Streamed
from checkrein.errors import ConfigError, UnavailableError
from checkrein.protocols import outbound, sse
from checkrein.values import parse_leniently

ANSWER_SECONDS = 10
SHUN_SECONDS = 30
HEALTH_SECONDS = 2

_REQUEST_HEADERS = (
    "authorization",
    "content-type",
    "idempotency-key",
    "last-event-id",
    "traceparent",
    "webhook-id",
    "webhook-timestamp",
    "webhook-signature",
)
_RESPONSE_HEADERS = ("content-type", "content-disposition", "retry-after", "www-authenticate")


class Upstream:
    def __init__(self, service: str, urls: Iterable[str], client: outbound.Outbound) -> None:
        self._service, self._client = service, client
        self._urls = deque(url.rstrip("/") for url in urls)
        self._silent_at = dict.fromkeys(self._urls, -float(SHUN_SECONDS))
        self._event_streams: set[outbound.Arriving] = set()
        if not self._urls or not all(url.startswith(("http://", "https://")) for url in self._urls):
            variable = f"CHECKREIN_{service.upper()}_URL"
            raise ConfigError(
                f"the gateway must know where the {service} service is. Set {variable} to its http:// URL."
            )

    async def forward(self, request: Request) -> Response:
        target = b"?".join(filter(None, (request.scope["raw_path"], request.scope["query_string"]))).decode("latin-1")
        headers, body = _only(_REQUEST_HEADERS, request.headers), await read_body(request)
        method = "GET" if request.method == "HEAD" else request.method
        seconds = ANSWER_SECONDS + (MAX_WAIT_SECONDS if "wait" in request.query_params else 0)
        answer = await self._send(method, target, headers, body or None, seconds)
        if isinstance(answer, outbound.Arriving):
            return Streamed(self._relay(answer), _only(_RESPONSE_HEADERS, answer.headers), answer.status)
        return Response(answer.body, answer.status, _only(_RESPONSE_HEADERS, answer.headers))

    async def _relay(self, answer: outbound.Arriving) -> AsyncGenerator[bytes]:
        if is_resumable := answer.media_type == sse.MEDIA_TYPE:
            self._event_streams.add(answer)
        try:
            while chunk := await answer.chunk():
                yield chunk
        finally:
            answer.close()
            self._event_streams.discard(answer)
        if not (answer.whole or is_resumable):
            raise UnavailableError(f"the {self._service} service's answer broke off.")

    def end_event_streams(self) -> None:
        """They would outlast any drain. Their readers reconnect, and lose nothing."""
        for answer in self._event_streams:
            answer.close()

    async def require_health(self) -> None:
        answer = await self._send("GET", "/readyz", {}, None, HEALTH_SECONDS)
        if isinstance(answer, outbound.Arriving):
            answer = await answer.read()
        if answer.status != 200:
            problem = parse_leniently(answer.text())
            cause = problem.get("detail") if isinstance(problem, dict) else f"it answered {answer.status}."
            raise UnavailableError(f"the {self._service} service is not ready: {cause}")

    async def _send(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes | None, seconds: float
    ) -> outbound.Response | outbound.Arriving:
        """Another replica is tried only if the request changes nothing, or provably never reached this one.

        An answer that states no length is being streamed, and is returned unread.
        """
        self._urls.rotate()
        answer, cause = None, None
        now = time.monotonic()
        for base in sorted(self._urls, key=lambda url: now < self._silent_at[url] + SHUN_SECONDS):
            try:
                arriving = await self._client.open(
                    method, URL(base + target, encoded=True), headers, body, seconds=seconds, lasting=True
                )
            except outbound.NoResponseError as error:
                answer, cause = None, error
                if error.timed_out:  # It may be frozen, so for a while it is asked last.
                    self._silent_at[base] = time.monotonic()
                if error.sent and method != "GET":
                    break
            else:
                if arriving.status == 200 and "content-length" not in arriving.headers:
                    return arriving
                answer = await arriving.read()
                if answer.status != 503 or method != "GET":
                    break
        if answer is None or not answer.whole:
            raise UnavailableError(f"the {self._service} service is not available: {cause or 'its answer broke off'}.")
        return answer


async def require_health(upstreams: Iterable[Upstream]) -> None:
    results = await asyncio.gather(*(upstream.require_health() for upstream in upstreams), return_exceptions=True)
    if causes := [str(result) for result in results if result]:
        raise UnavailableError(" ".join(causes))


def _only(names: Iterable[str], headers: Mapping[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in names if name in headers}
