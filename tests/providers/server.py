"""A model server that sends exactly what a test has planned, piece by piece. A run's input is the key to its plan."""

import asyncio
import json
import threading
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

DONE = b"data: [DONE]\n\n"
CUT = "the connection breaks"


@dataclass
class Answer:
    """A piece is bytes, CUT, or a threading.Event to wait for."""

    pieces: list
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})


@dataclass
class Asked:
    model: str
    headers: dict
    body: dict


def chunk(finish_reason=None, **delta):
    return b"data: %s\n\n" % json.dumps({"choices": [{"delta": delta, "finish_reason": finish_reason}]}).encode()


def streamed(*pieces):
    """A text stands for a chunk of content."""
    return Answer([chunk(content=each) if isinstance(each, str) and each is not CUT else each for each in pieces])


def whole(content=None, *, tokens=(100, 10), **message):
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    return as_json({"choices": [{"message": {"role": "assistant", "content": content, **message}}], "usage": usage})


def error(status, message="planned", headers=None, **fields):
    return as_json({"error": {"message": message, **fields}}, status, headers)


def as_json(value, status=200, headers=None):
    return Answer([json.dumps(value).encode()], status, {"Content-Type": "application/json", **(headers or {})})


def tool_call(name, arguments, **more):
    return {"id": "call_0", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}, **more}


class Models:
    def __init__(self):
        self._plans, self._asked = defaultdict(list), defaultdict(list)
        self.application = web.Application(client_max_size=2**24)
        self.application.router.add_post("/{model}/chat/completions", self._complete)

    def plan(self, key, *answers):
        """Whichever model is asked about `key` gives these answers in turn."""
        self._plans[key] += answers

    def asked(self, key):
        return list(self._asked[key])

    async def _complete(self, request):
        body = await request.json()
        key = next(each["content"] for each in body["messages"] if each["role"] == "user").split()[0]
        self._asked[key].append(Asked(request.match_info["model"], dict(request.headers), body))
        answer = self._plans[key].pop(0) if self._plans[key] else error(400, "nothing is planned")
        response = web.StreamResponse(status=answer.status, headers=answer.headers)
        await response.prepare(request)
        for piece in answer.pieces:
            if isinstance(piece, threading.Event):
                await asyncio.to_thread(piece.wait)
            if request.transport and piece is CUT:
                request.transport.close()
            elif request.transport and isinstance(piece, bytes):
                await response.write(piece)
        return response
