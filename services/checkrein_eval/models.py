"""Where a model's replies come from. The planner sends its real requests, and they are answered at the HTTP seam."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import json
from yarl import URL

from checkrein.messages import Proposal
from checkrein.protocols.outbound import Arriving, NoResponseError, Outbound, Response
from checkrein.values import to_json
from checkrein_eval.world import OffScriptError

MAX_PAUSE_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Request:
    url: URL
    headers: Mapping[str, str]
    body: bytes
    seconds: float

    @property
    def is_chat(self) -> bool:
        """If not, it asks for embeddings."""
        return self.url.path.endswith("/chat/completions")


@dataclass(frozen=True, slots=True)
class Answer:
    """A `status` of 0 means that none came, and `body` then says why."""

    body: str
    status: int = 200
    media_type: str = "application/json"


class Model(ABC):
    @abstractmethod
    async def answer(self, request: Request) -> Answer:
        """Raises OffScriptError."""


class LiveModel(Model):
    """The configured server. It is the one thing here that lives in real time, so a retry really waits."""

    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self._embeddings: dict[bytes, Answer] = {}

    async def answer(self, request: Request) -> Answer:
        answer = self._embeddings.get(request.body) or await self._send(request)
        if answer.status == 200 and not request.is_chat:  # Each stage asks for the same tools' vectors.
            self._embeddings[request.body] = answer
        return answer

    async def _send(self, request: Request) -> Answer:
        try:
            response = await self._outbound.send(
                "POST", request.url, request.headers, request.body, seconds=request.seconds
            )
        except NoResponseError as error:
            return Answer(str(error), 0)
        if response.status in (408, 429) or response.status >= 500:
            await asyncio.sleep(min(response.retry_after_seconds() or 1, MAX_PAUSE_SECONDS))
        return Answer(response.text(), response.status, response.headers.get("content-type", "").partition(";")[0])


Reply = str | Proposal | list[Proposal]


def call(tool: str, /, **arguments: Any) -> Proposal:
    """A call for a script."""
    return Proposal(tool, to_json(arguments))


class ScriptedModel(Model):
    """Gives its replies in order: a text, a `call`, a list of calls, or a function from the request to one of these.

    `requests` are the chat requests that it has been sent.
    """

    def __init__(self, *replies: Reply | Callable[[dict[str, Any]], Reply]) -> None:
        self._replies = replies
        self.requests: list[dict[str, Any]] = []

    async def answer(self, request: Request) -> Answer:
        if not request.is_chat:
            return Answer("a script has none", 0)
        self.requests.append(body := json.decode(request.body))
        if len(self.requests) > len(self._replies):
            raise OffScriptError(f"the model was asked for reply {len(self.requests)}, and its script has no more.")
        reply = self._replies[len(self.requests) - 1]
        return completion(reply(body) if callable(reply) else reply)


def completion(reply: Reply) -> Answer:
    message: dict[str, Any] = {"role": "assistant", "content": reply if isinstance(reply, str) else None}
    if not isinstance(reply, str):
        message["tool_calls"] = [
            {"id": f"call_{index}", "type": "function", "function": {"name": each.tool, "arguments": each.arguments}}
            for index, each in enumerate(reply if isinstance(reply, list) else [reply])
        ]
    return Answer(to_json({"choices": [{"message": message, "finish_reason": "stop"}]}))


class ModelLine(Outbound):
    """The planner's way out, which leads to `model` alone. It keeps a `fault`, because routing passes over any."""

    model: Model
    fault: OffScriptError | None = None

    async def open(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | None, *, seconds: float, **_: bool
    ) -> Arriving:
        try:
            answer = await self.model.answer(Request(url, headers, body or b"{}", seconds))
        except OffScriptError as error:
            self.fault = error
            raise
        if not answer.status:
            raise NoResponseError(answer.body, sent=False)
        return _Arrived(answer)


class NoWayOut(Outbound):
    async def open(self, method: str, url: URL, *_: Any, **__: Any) -> Arriving:
        raise RuntimeError(f"nothing but the model is reached in an evaluation, yet {url.host} was asked")


class _Arrived(Arriving):
    def __init__(self, answer: Answer) -> None:
        self.status, self.media_type, self.whole = answer.status, answer.media_type, True
        self._rest = answer.body.encode(errors="replace")
        self.headers = {}

    async def chunk(self) -> bytes:
        chunk, self._rest = self._rest, b""
        return chunk

    async def read(self) -> Response:
        return Response(self.status, self.headers, await self.chunk(), whole=True, charset=None)

    def close(self) -> None:
        pass
