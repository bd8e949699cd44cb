"""The client for OpenAI-compatible model servers. It makes one attempt; the state machine decides on another."""

import time
from collections.abc import AsyncIterator
from functools import lru_cache

from yarl import URL

from checkrein.config.schema import Config
from checkrein.messages import Message
from checkrein.outbound import NoResponseError, Outbound
from checkrein.resources import Usage
from checkrein.shell.step import encode
from checkrein.traces import traceparent
from checkrein_planner.messages import Answered, Ask, Failure, Reply
from checkrein_planner.model.replies import read_response
from checkrein_planner.prompt import Prompt

BYTES_PER_TOKEN = 4

_OURS = ("model", "messages", "tools", "stream")


class ModelClient:
    def __init__(self, config: Config, outbound: Outbound) -> None:
        self._config, self._outbound = config, outbound
        self._head = lru_cache(1024)(self._request_head)
        self._urls = {name: _completions_url(model.base_url) for name, model in config.models.items()}

    async def ask(self, ask: Ask, prompt: Prompt) -> AsyncIterator[Message]:
        """Yields any messages about the reply as it is written, and last an Answered."""
        model, run_id = self._config.models[ask.model], ask.subject.run_id
        tools = (b'"tools":[', prompt.tools, b"],") if prompt.tools else ()
        body = b"".join((self._head(ask.model, ask.model_name), *tools, b'"messages":[', prompt.messages, b"]}"))
        headers = {
            "Content-Type": "application/json",
            "traceparent": traceparent(ask.subject.trace_id, run_id, ask.number),
        }
        if key := model.api_key.get_secret_value():
            headers["Authorization"] = f"Bearer {key}"
        began, seconds = time.monotonic(), min(model.timeout, ask.max_seconds + 0.01)
        outcome: Reply | Failure
        try:
            response = await self._outbound.send("POST", self._urls[ask.model], headers, body, seconds=seconds)
        except NoResponseError as error:
            outcome = Failure("model_unavailable", f"The model is not available: {error}.")
            read, written = len(body) // BYTES_PER_TOKEN if error.timed_out else 0, 0
        else:
            outcome, (read, written) = read_response(response, ask.round, secret=key)
            if response.status == 200:  # A server that reports no usage is not free.
                read, written = read or len(body) // BYTES_PER_TOKEN, written or len(response.body) // BYTES_PER_TOKEN
        cost = (read * model.prices.input + written * model.prices.output) / 1e6 if model.prices else 0
        spent = Usage(tokens=read + written, seconds=round(time.monotonic() - began, 4), cost=cost)
        yield Answered(run_id, ask.number, outcome, spent, ask.model, ask.model_name, read, written)

    def _request_head(self, model: str, model_name: str) -> bytes:
        """All of a request but its tools and messages."""
        extra = {name: value for name, value in self._config.models[model].extra_body.items() if name not in _OURS}
        limit = {"max_tokens": most} if (most := self._config.models[model].max_output) else {}
        return encode({**limit, **extra, "model": model_name}).removesuffix(b"}") + b","


def _completions_url(base_url: str) -> URL:
    base = URL(base_url)
    return base.with_path(base.path.rstrip("/") + "/chat/completions", keep_query=True)
