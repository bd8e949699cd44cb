"""The least that answers HTTP. A framework here would take a tenth of the machine from what is being measured."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import cast

from httptools import HttpRequestParser

_ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n%b"


@dataclass(slots=True)
class Request:
    path: bytes = b""
    headers: dict[bytes, bytes] = field(default_factory=dict)
    body: bytes = b""


class Connection(asyncio.Protocol):
    """`answer` returns a media type and a body. If it fails, the client is hung up on."""

    def __init__(self, answer: Callable[[Request], Awaitable[tuple[bytes, bytes]]], open_now: set[Connection]) -> None:
        self._answer, self._open_now = answer, open_now
        self._parser, self._request = HttpRequestParser(self), Request()
        self._answering: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self._open_now.add(self)

    def connection_lost(self, _: Exception | None) -> None:
        self._open_now.discard(self)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, part: bytes) -> None:
        self._request.path += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._request.headers[name.lower()] = value

    def on_body(self, part: bytes) -> None:
        self._request.body += part

    def on_message_complete(self) -> None:
        self._answering, self._request = asyncio.create_task(self._respond(self._request)), Request()

    def close(self) -> None:
        self._transport.abort()
        if self._answering:
            self._answering.cancel()

    async def _respond(self, request: Request) -> None:
        try:
            media_type, body = await self._answer(request)
        except Exception:
            self._transport.abort()
            raise
        if not self._transport.is_closing():
            self._transport.write(_ANSWER % (media_type, len(body), body))
