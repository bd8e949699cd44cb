"""Puts one ask to the real model client, over a network that delivers the given chunks."""

import asyncio
import json

from checkrein.config.schema import Config
from checkrein.messages import Subject
from checkrein.protocols.outbound import Response
from checkrein_planner.messages import Ask
from checkrein_planner.model.client import ModelClient
from checkrein_planner.model.prompt import Prompt

SUBJECT = Subject("run_1", "default", "shop", "support", "1" * 32)
TASK = {"role": "user", "content": "Hello"}


class Network:
    """It stands for Outbound and for the response that is arriving."""

    def __init__(self, chunks, status=200, media_type="application/json", headers=None, ends_well=True):
        self._chunks, self._ends_well = iter(chunks), ends_well
        self.status, self.media_type, self.headers, self.whole = status, media_type, headers or {}, False

    async def open(self, method, url, headers, body, *, seconds):
        self.sent, self.sent_headers = json.loads(body), headers
        return self

    async def send(self, *request, seconds):
        return await (await self.open(*request, seconds=seconds)).read()

    async def chunk(self):
        chunk = next(self._chunks, b"")
        self.whole = not chunk and self._ends_well
        return chunk

    async def read(self):
        return Response(self.status, self.headers, b"".join(self._chunks), self._ends_well, None)

    def close(self):
        pass


def listed(values):
    return ",".join(map(json.dumps, values)).encode()


def ask(network, *, shown=False, messages=(TASK,), tools=(), fallback=False, **settings):
    """Returns the Answered."""
    config = Config(models={"it": {"base_url": "http://127.0.0.1/v1", "model": "m", **settings}})
    work = Ask(SUBJECT, (), 1, 1, "it", "m", 0, [], 60, stream=shown, fallback=fallback)

    async def answer():
        prompt = Prompt(listed(tools), listed(messages))
        return [message async for message in ModelClient(config, network).ask(work, prompt)][-1]

    return asyncio.run(answer())


def stream_of(*chunks, **options):
    return ask(Network(chunks, media_type="text/event-stream", **options), shown=True)
