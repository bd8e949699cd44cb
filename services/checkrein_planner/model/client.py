"""The client for OpenAI-compatible model servers. It makes one attempt; the state machine decides on another."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress

from checkrein.config.models import Model
from checkrein.config.schema import Config
from checkrein.messages import Message
from checkrein.protocols import sse
from checkrein.protocols.outbound import MAX_RESPONSE_BYTES, Arriving, NoResponseError, Outbound, Response
from checkrein.resources import Usage
from checkrein.traces import traceparent
from checkrein.values import parse_leniently
from checkrein_planner.messages import Answered, Ask, Failure, Wrote
from checkrein_planner.model.failures import failure
from checkrein_planner.model.prompt import Prompt
from checkrein_planner.model.replies import Reading, read_completion
from checkrein_planner.model.requests import Requests
from checkrein_planner.model.streams import Stream
from checkrein_planner.model.truncation import BYTES_PER_TOKEN, Truncations

# Each draft is a commit of the whole text so far, so they come less often as it grows.
DRAFT_SECONDS = 0.1
DRAFT_CHARACTERS_PER_SECOND = 40_000


class ModelClient:
    def __init__(self, config: Config, outbound: Outbound) -> None:
        self._outbound, self._truncations = outbound, Truncations()
        self._requests = {name: Requests(model) for name, model in config.models.items()}

    async def ask(self, ask: Ask, prompt: Prompt) -> AsyncIterator[Message]:
        """Yields drafts of the reply's text if `ask` wants them, and last an Answered."""
        requests, run_id = self._requests[ask.model], ask.subject.run_id
        model = requests.model
        streamed = ask.stream if model.stream is None else model.stream
        headers = {**requests.headers, "traceparent": traceparent(ask.subject.trace_id, run_id, ask.number)}
        body = requests.body(ask, prompt, streamed=streamed)
        began, seconds = time.monotonic(), min(model.timeout, ask.max_seconds + 0.01)
        try:
            if not streamed:
                response = await self._outbound.send("POST", requests.url, headers, body, seconds=seconds)
                reading = _read(model, ask, response)
            else:
                arriving = await self._outbound.open("POST", requests.url, headers, body, seconds=seconds)
                if arriving.status == 200 and arriving.media_type == sse.MEDIA_TYPE:
                    stream = Stream()
                    with closing(arriving):
                        async for draft in _drafts(arriving, stream, wanted=ask.stream):
                            yield Wrote(run_id, ask.number, draft)
                    reading = _read_stream(model, ask, stream, whole=arriving.whole)
                else:
                    reading = _read(model, ask, await arriving.read())
        except NoResponseError as error:
            outcome = Failure("model_unavailable", f"The model is not available: {error}.")
            reading = Reading(outcome, written_bytes=0 if error.timed_out else None)
        yield self._answered(model, ask, prompt, reading, len(body), time.monotonic() - began)

    def _answered(self, model: Model, ask: Ask, prompt: Prompt, reading: Reading, sent: int, took: float) -> Answered:
        run_id, read, written = ask.subject.run_id, reading.prompt_tokens, reading.completion_tokens
        truncated = None
        if (remedy := model.profile.truncation_remedy) and self._truncations.notice(run_id, ask.model, prompt, read):
            truncated = (
                f"The server counted only {read:,} tokens in a prompt of {sent:,} bytes, so it seems to have cut it, "
                f'perhaps by the task itself. {remedy}, or set the window of model "{ask.model}" to what it holds.'
            )
        if reading.written_bytes is not None:  # A server that reports no usage is not free.
            read, written = read or sent // BYTES_PER_TOKEN, written or reading.written_bytes // BYTES_PER_TOKEN
        cost = (read * model.prices.input + written * model.prices.output) / 1e6 if model.prices else 0
        spent = Usage(tokens=read + written, seconds=round(took, 4), cost=cost)
        return Answered(run_id, ask.number, reading.outcome, spent, ask.model, ask.model_name, read, written, truncated)


def _read(model: Model, ask: Ask, response: Response) -> Reading:
    if response.status != 200:
        return Reading(
            failure(model, response.status, parse_leniently(response.text()), response.retry_after_seconds())
        )
    answer = parse_leniently(response.text())
    if isinstance(answer, str) and answer.lstrip("\ufeff \r\n").startswith(("data:", "event:", ":")):
        stream = Stream()  # Some servers stream unasked.
        stream.feed(response.body)
        return _read_stream(model, ask, stream, whole=response.whole)
    return read_completion(model, ask, answer, len(response.body), broken=not response.whole)


def _read_stream(model: Model, ask: Ask, stream: Stream, *, whole: bool) -> Reading:
    completion = stream.completion(whole=whole)
    return read_completion(model, ask, completion, stream.content_bytes(), broken=True)


async def _drafts(arriving: Arriving, stream: Stream, *, wanted: bool) -> AsyncIterator[str]:
    """Feed the stream to its end, and meanwhile yield its text now and then."""
    shown, written, due_at = "", 0, 0.0
    while not stream.over and stream.size <= MAX_RESPONSE_BYTES:
        pause = due_at - time.monotonic() if wanted and stream.written > written else None
        if pause is None or pause > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    if not (chunk := await arriving.chunk()):
                        return
                stream.feed(chunk)
            continue
        written = stream.written
        if (draft := stream.draft()) != shown:
            yield (shown := draft)
        due_at = time.monotonic() + (DRAFT_SECONDS if shown else 0) + written / DRAFT_CHARACTERS_PER_SECOND
