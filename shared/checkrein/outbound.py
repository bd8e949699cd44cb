"""All HTTP that a service sends. A request goes out once, to the address given, and a failure says if it left."""

import asyncio
import codecs
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import aiohttp
from yarl import URL

from checkrein.errors import CheckreinError

MAX_RESPONSE_BYTES = 32 * 1024 * 1024
MAX_CONNECT_SECONDS = 10
# Shorter than common servers keep an idle connection. A write on one that is just closing would be of unknown outcome.
KEEP_ALIVE_SECONDS = 1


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
        for header, unit_seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if (value := self.headers.get(header, "")).isdecimal():
                return min(float(value) * unit_seconds, 3600)
        return 0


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
        timeout = aiohttp.ClientTimeout(
            total=seconds, connect=min(MAX_CONNECT_SECONDS, seconds * 0.9), ceil_threshold=1e9
        )
        try:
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
        content = bytearray()
        async with response:
            with suppress(aiohttp.ClientError, OSError, asyncio.TimeoutError):
                while len(content) <= MAX_RESPONSE_BYTES and (chunk := await response.content.readany()):
                    content += chunk
            whole = response.content.at_eof() and response.content.exception() is None
        return Response(response.status, response.headers, bytes(content), whole, response.charset)

    async def close(self) -> None:
        await self._session.close()
