"""How often the right one of BFCL's pooled tools is among the five that are offered, and how long choosing takes."""

import os
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.features.bfcl import pooled
from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from checkrein.config.schema import Config
from checkrein.protocols.outbound import Outbound
from checkrein_planner.routing.router import Router


async def routing(folder: Path, scale: float) -> AsyncIterator[Figure]:
    from benchmarks.features.embedder import MODEL, embedder  # Its libraries would weigh on every other part.

    if not (data := Path(os.environ.get("CHECKREIN_TEST_DATA", ""), "bfcl")).is_dir():
        raise BenchmarkError("The routing part needs BFCL. Set CHECKREIN_TEST_DATA to a folder that holds bfcl/.")
    tools, questions = pooled(data)
    routings = {"words": {"top": 5}, "blended": {"top": 5, "embeddings": "small"}}
    agents = {name: {"tools": list(tools), "routing": routing} for name, routing in routings.items()}
    async with AsyncExitStack() as stack:
        models = {"small": {"base_url": await stack.enter_async_context(embedder()), "model": MODEL}}
        stack.push_async_callback((outbound := Outbound()).close)
        config = Config.model_validate({"models": models, "tools": tools, "agents": agents})
        router = Router(config, outbound, patient=True)
        for agent in agents:
            await router.choose(agent, (), "Have the tools' vectors made.")
            hits, seconds = [], []
            for question in questions:
                began = time.perf_counter()
                hits.append(question.tool in await router.choose(agent, (), question.text))
                seconds.append(time.perf_counter() - began)
            for figure in _figures(f"{len(tools)} tools, {agent}", hits, seconds):
                yield figure


def _figures(name: str, hits: Sequence[bool], seconds: Sequence[float]) -> Iterator[Figure]:
    for questions, share in (("all", hits), ("development half", hits[::2]), ("held-out half", hits[1::2])):
        yield Figure(f"{name}: in the top five, {questions}", 100 * sum(share) / len(share), "%")
    for percent in (50, 99):
        yield Figure(f"{name}: one choice, p{percent}", percentile_ms(seconds, percent), "ms")
