"""How near in meaning a text is to each tool, by an OpenAI-compatible /embeddings endpoint."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Annotated

import msgspec

from checkrein.config.models import Model
from checkrein.errors import CheckreinError, InvalidInputError
from checkrein.protocols.outbound import Outbound
from checkrein.telemetry.logs import working_for
from checkrein.traces import traceparent
from checkrein_planner.routing.lexical import ends

BATCH_TEXTS = 10  # The most that Qwen's endpoint takes.
MAX_TEXT_BYTES = 1000  # Small models take 512 tokens, and some servers refuse more.
REST_SECONDS = 30

Vector = tuple[float, ...]

log = logging.getLogger(__name__)


class _Item(msgspec.Struct):
    embedding: Annotated[list[float], msgspec.Meta(min_length=1)]
    index: int = 0


class _Reply(msgspec.Struct):
    data: list[_Item]


class Embeddings:
    """Asks for each tool's vector once. After a failure it leaves the endpoint alone for a while."""

    def __init__(self, name: str, model: Model, outbound: Outbound) -> None:
        self._name, self._model, self._outbound = name, model, outbound
        self._vectors: dict[str, Vector] = {}
        self._learning: asyncio.Task[None] | None = None
        self._rest_until = 0.0

    async def nearness(
        self, tools: Mapping[str, str], texts: Sequence[str], seconds: float | None
    ) -> list[dict[str, float]] | None:
        """For each text, its cosine with each of `tools`, which maps names to what describes them.

        Returns None, and logs why, if the endpoint fails or takes over `seconds`.
        """
        try:
            async with asyncio.timeout(seconds):
                while not self._is_resting():
                    if self._vectors.keys() >= tools.keys():
                        return self._cosines({name: self._vectors[name] for name in tools}, await self._embed(texts))
                    if self._learning is None or self._learning.done():
                        self._learning = asyncio.create_task(self._learn(tools))
                    await asyncio.shield(self._learning)  # It goes on for later runs when this one cannot wait.
        except TimeoutError:
            self._rest(f"no answer within {seconds:g} s")
        except CheckreinError as error:
            self._rest(str(error))
        return None

    def _cosines(self, tools: Mapping[str, Vector], queries: Sequence[Vector]) -> list[dict[str, float]]:
        if len({*map(len, tools.values()), *map(len, queries)}) > 1:
            self._vectors.clear()  # Another model has taken its place.
            raise InvalidInputError("its vectors differ in length")
        # Between unit vectors the distance gives the cosine, and math.dist is the one such loop that runs in C.
        return [{name: 1 - math.dist(query, tool) ** 2 / 2 for name, tool in tools.items()} for query in queries]

    async def _learn(self, tools: Mapping[str, str]) -> None:
        missing = [name for name in tools if name not in self._vectors]
        try:
            for names in batched(missing, BATCH_TEXTS, strict=False):
                self._vectors.update(zip(names, await self._embed([tools[name] for name in names]), strict=True))
        except CheckreinError as error:
            self._rest(str(error))
        else:
            self._rest_until = 0

    async def _embed(self, texts: Sequence[str]) -> list[Vector]:
        inputs = [ends(text.encode(errors="replace"), MAX_TEXT_BYTES).decode(errors="ignore") for text in texts]
        body = {**self._model.extra_body, "model": self._model.model, "input": inputs, "encoding_format": "float"}
        url, headers = self._model.url("embeddings"), self._model.request_headers
        if subject := working_for.get():
            headers = {**headers, "traceparent": traceparent(subject.trace_id, subject.run_id)}
        response = await self._outbound.send(
            "POST", url, headers, msgspec.json.encode(body), seconds=self._model.timeout
        )
        if response.status != 200:  # The body is left unread, as it may quote the key or the input.
            raise InvalidInputError(f"it answered {response.status}")
        vectors = _unit_vectors(response.body)
        if len(vectors) != len(texts):
            raise InvalidInputError(f"it gave {len(vectors)} vectors for {len(texts)} texts")
        return vectors

    def _is_resting(self) -> bool:
        return time.monotonic() < self._rest_until

    def _rest(self, cause: str) -> None:
        if not self._is_resting():
            log.warning(
                'Tools are chosen by words alone, as model "%s" gave no embeddings: %s. '
                "Check its base_url, model and api_key, and the agent's routing.timeout.",
                self._name,
                cause,
            )
            self._rest_until = time.monotonic() + REST_SECONDS


def _unit_vectors(body: bytes) -> list[Vector]:
    try:
        items = sorted(msgspec.json.decode(body, type=_Reply).data, key=lambda item: item.index)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        raise InvalidInputError("its answer is not a list of embeddings") from None
    lengths = [math.hypot(*item.embedding) or 1 for item in items]
    return [tuple(value / length for value in item.embedding) for item, length in zip(items, lengths, strict=True)]
