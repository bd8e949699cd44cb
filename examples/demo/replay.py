"""A model server that answers from a recording. A reply is given only to the very request that it was recorded for."""

from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from examples.serving import serve_command

RECORDING = Path(__file__).with_name("recording.json")

NOT_RECORDED = (
    "no reply is recorded for this request. Set LLM_BASE_URL and LLM_MODEL to use a model of your own, "
    "or record again with: python -m examples.demo.record"
)


class Exchange(msgspec.Struct):
    request: dict[str, Any]
    response: dict[str, Any]


class Recording(msgspec.Struct):
    """`model` is the name that requests use, and `weights` says which model that was."""

    model: str
    weights: str
    exchanges: list[Exchange] = []

    def response_to(self, request: object) -> dict[str, Any] | None:
        return next((exchange.response for exchange in self.exchanges if exchange.request == request), None)


def read_recording() -> Recording:
    return msgspec.json.decode(RECORDING.read_bytes(), type=Recording)


def replaying(recording: Recording) -> web.Application:
    async def complete(request: web.Request) -> web.Response:
        if response := recording.response_to(await request.json()):
            return web.json_response(response)
        return web.json_response({"error": {"message": NOT_RECORDED}}, status=400)

    app = web.Application()
    app.router.add_post("/chat/completions", complete)
    return app


if __name__ == "__main__":
    serve_command(lambda: replaying(read_recording()), "Serve a model's recorded replies.", 8001)
