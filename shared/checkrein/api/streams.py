"""Answers that are sent as they are made."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress

from starlette.responses import StreamingResponse
from starlette.types import Send

from checkrein.errors import UnavailableError


class Streamed(StreamingResponse):
    """If `chunks` raises UnavailableError the connection is cut, so that no caller takes a part for the whole."""

    def __init__(self, chunks: AsyncGenerator[bytes], headers: Mapping[str, str], status: int = 200) -> None:
        # The last two keep proxies from holding chunks back.
        super().__init__(chunks, status, {**headers, "cache-control": "no-store", "x-accel-buffering": "no"})
        self._chunks = chunks

    async def stream_response(self, send: Send) -> None:
        with suppress(UnavailableError):
            async with aclosing(self._chunks):
                await super().stream_response(send)
