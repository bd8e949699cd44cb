"""All HTTP that a service sends. A request goes out once, to the address given, and a failure says if it left."""

import asyncio
import codecs
import re
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property

import aiohttp
from yarl import URL

from checkrein.errors import CheckreinError

MAX_RESPONSE_BYTES = 32 * 1024 * 1024
MAX_CONNECT_SECONDS = 10
MAX_SILENCE_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 3600
# Shorter than common servers keep an idle connection. A write on one that is just closing would be of unknown outcome.
KEEP_ALIVE_SECONDS = 1

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")


class NoResponseError(CheckreinError):
    """`sent` is false only where the request provably never left. The message names the host, never path or query."""

    def __init__(self, message: str, *, sent: bool, timed_out: bool = False) -> None:
        super().__init__(message)
        self.sent, self.timed_out = sent, timed_out


@dataclass(slots=True)
class Response:
    """`whole` is false if the body broke off or was too large. The status stands all the same."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    whole: bool
    charset: str | None

    def text(self) -> str:
        """Bytes that are not text become escapes, so nothing is lost."""
        with suppress(LookupError, UnicodeError):
            return self.body.decode(codecs.lookup(self.charset or "utf-8").name, "backslashreplace")
        return self.body.decode(errors="backslashreplace")

    def retry_after_seconds(self) -> float:
        """How long the server asks to be left alone, be it in milliseconds, in seconds or until a date."""
        for header, unit_seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if _NUMBER.fullmatch(value := self.headers.get(header, "")):
                return min(float(value) * unit_seconds, MAX_RETRY_AFTER_SECONDS)
        if (until := _moment(self.headers.get("retry-after", ""))) is None:
            return 0
        # By the server's own clock, if it tells the time.
        return min(max(0, until - (_moment(self.headers.get("date", "")) or time.time())), MAX_RETRY_AFTER_SECONDS)


def _moment(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(date):
            return mktime_tz(parts)
    return None


class Arriving:
    """A response whose body is still on its way. Either `read` it, or take it by the `chunk` and `close` it."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self.status = response.status
        self.headers: Mapping[str, str] = response.headers
        self.whole = False
        """Whether the body has come to its proper end."""

    @cached_property
    def media_type(self) -> str:
        return self._response.content_type

    async def chunk(self) -> bytes:
        """The next bytes, or none once the body has ended, broken off or run out of time."""
        try:
            chunk = await self._response.content.readany()
        except aiohttp.ClientError, OSError:
            return b""
        self.whole = not chunk
        return chunk

    async def read(self) -> Response:
        content = bytearray()
        try:
            while len(content) <= MAX_RESPONSE_BYTES and (chunk := await self.chunk()):
                content += chunk
        finally:
            self.close()
        return Response(self.status, self.headers, bytes(content), self.whole, self._response.charset)

    def close(self) -> None:
        self._response.release()


class Outbound:
    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "checkrein"},
            timeout=aiohttp.ClientTimeout(),
        )
        # Left alone, aiohttp sends a PUT, DELETE or GET again when the peer hangs up without answering.
        session._retry_connection = False
        return session

    async def send(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | None, *, seconds: float
    ) -> Response:
        """Raises NoResponseError unless a status arrives within `seconds`."""
        return await (await self.open(method, url, headers, body, seconds=seconds)).read()

    async def open(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes | None,
        *,
        seconds: float,
        lasting: bool = False,
    ) -> Arriving:
        """Like `send`, but returns with the status. Only a `lasting` body may outlive `seconds`, while bytes come."""
        timeout = aiohttp.ClientTimeout(
            total=None if lasting else seconds,
            connect=min(MAX_CONNECT_SECONDS, seconds * 0.9),
            sock_read=max(seconds, MAX_SILENCE_SECONDS) if lasting else None,
            ceil_threshold=1e9,
        )
        try:
            async with asyncio.timeout(seconds) if lasting else nullcontext():
                response = await self._session.request(
                    method, url, headers=headers, data=body, allow_redirects=False, timeout=timeout
                )
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise NoResponseError(f"cannot connect to {url.host_port_subcomponent} ({cause})", sent=False) from None
        except TimeoutError:
            message = f"{url.host_port_subcomponent} did not answer within {seconds:.3g} s"
            raise NoResponseError(message, sent=True, timed_out=True) from None
        except (aiohttp.ClientError, OSError) as error:
            message = f"{url.host_port_subcomponent} gave no answer ({type(error).__name__})"
            raise NoResponseError(message, sent=True) from None
        return Arriving(response)

    async def close(self) -> None:
        await self._session.close()
