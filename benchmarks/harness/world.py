"""An instant model and a shop that keeps a ledger. They share the machine with the platform, so they do little.

A run's input is an order id and a number of rounds. The model reads the order until two rounds are left, then calls
its last tool, then answers.
"""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from typing import Any

from msgspec import Raw, Struct, json

from benchmarks.harness.figures import BenchmarkError
from benchmarks.harness.wire import Connection, Request
from deploy.local import free_port

BACKLOG = 4096
STREAMED_WORDS = 50

# The address gives redaction something to find in every run.
_ORDER = {
    "total": 42.5,
    "lines": [
        {"article": f"lamp-{n}", "title": "Desk lamp, brushed brass", "count": 1, "price": 8.5} for n in range(5)
    ],
    "buyer": {"name": "Kim Sample", "email": "kim@example.org", "town": "Ghent"},
}


class _Message(Struct):
    content: Raw = Raw()


class _Function(Struct):
    name: str


class _Tool(Struct):
    function: _Function


class _Prompt(Struct):
    messages: list[_Message]
    tools: list[_Tool]
    stream: bool = False


class World:
    """`refunds` lists each order's requests by their idempotency keys. They are answered while `answering` is set."""

    def __init__(self) -> None:
        self.port = free_port()
        self.refunds: defaultdict[str, list[str]] = defaultdict(list)
        self.answering = asyncio.Event()
        self.answering.set()
        self.thinking_seconds = self.tool_seconds = 0.0
        self.delayed_now = self.most_delayed_at_once = 0
        """How many answers those two hold back: at this moment, and at the fullest."""
        self.round_seconds: deque[float] = deque(maxlen=1000)
        """From each of the model's latest answers to the next request. It means something for one run at a time."""
        self._answered_at = 0.0
        self._numbers = count()
        self._reads_due: Counter[str] = Counter()
        self._reads: Counter[str] = Counter()

    def new_task(self, rounds: int = 3) -> str:
        """Return a run's input, and expect its effects."""
        order_id = f"order-{next(self._numbers):08}"
        self._reads_due[order_id] = rounds - 2
        return f"{order_id} {rounds}"

    def expect_nothing(self, task: str) -> None:
        """Any effect of this task makes the ledger inexact."""
        del self._reads_due[task.split()[0]]

    def check_task(self, task: str) -> None:
        """Check one task that has ended and strike it out, so that the ledger of an unbroken load stays small."""
        order_id = task.split()[0]
        refunds, reads = self.refunds.pop(order_id, []), self._reads.pop(order_id, 0)
        if len(refunds) != 1 or reads != self._reads_due.pop(order_id):
            raise BenchmarkError(f"The ledger is not exact: {order_id} had {len(refunds)} refunds and {reads} reads.")

    def check_ledger(self, *, honour_keys: bool = False) -> None:
        """Raise BenchmarkError unless each task has had its reads and exactly one refund. Then begin a new ledger."""
        refunds = {order_id: len(set(keys) if honour_keys else keys) for order_id, keys in self.refunds.items()}
        if refunds != dict.fromkeys(self._reads_due, 1) or self._reads != self._reads_due:
            raise BenchmarkError(
                f"The ledger is not exact: {len(self._reads_due)} runs made {sum(refunds.values())} refunds of "
                f"{len(refunds)} orders, and {self._reads.total()} reads of {self._reads_due.total()}."
            )
        for book in (self.refunds, self._reads, self._reads_due):
            book.clear()

    @asynccontextmanager
    async def serving(self) -> AsyncGenerator[None]:
        connections: set[Connection] = set()
        connect = partial(Connection, self._answer, connections)
        server = await asyncio.get_running_loop().create_server(connect, "127.0.0.1", self.port, backlog=BACKLOG)
        try:
            yield
        finally:
            server.close()
            for connection in list(connections):
                connection.close()
            await server.wait_closed()

    async def _answer(self, request: Request) -> tuple[bytes, bytes]:
        if request.path.startswith(b"/orders/"):
            self._reads[order_id := request.path.removeprefix(b"/orders/").decode()] += 1
            answer: object = {"order_id": order_id, **_ORDER}
            await self._delay(self.tool_seconds)
        elif request.path == b"/refunds":
            order_id = json.decode(request.body)["order_id"]
            self.refunds[order_id].append(request.headers[b"idempotency-key"].decode())
            await self.answering.wait()
            await self._delay(self.tool_seconds)
            answer = {"id": f"refund-of-{order_id}"}
        else:
            self.round_seconds.append(time.perf_counter() - self._answered_at)
            answer = completion = _complete(prompt := json.decode(request.body, type=_Prompt))
            await self._delay(self.thinking_seconds)
            self._answered_at = time.perf_counter()
            if prompt.stream:
                return b"text/event-stream", _as_stream(completion)
        return b"application/json", json.encode(answer)

    async def _delay(self, seconds: float) -> None:
        if seconds:
            self.delayed_now += 1
            self.most_delayed_at_once = max(self.most_delayed_at_once, self.delayed_now)
            await asyncio.sleep(seconds)
            self.delayed_now -= 1


def _as_stream(completion: dict[str, Any]) -> bytes:
    last = {"choices": [{"delta": completion["choices"][0]["message"]}], "usage": completion["usage"]}
    word = b'data: {"choices":[{"delta":{"content":"word "}}]}\n\n'
    return b"%sdata: %s\n\ndata: [DONE]\n\n" % (word * STREAMED_WORDS, json.encode(last))


def _complete(prompt: _Prompt) -> dict[str, Any]:
    order_id, rounds = json.decode(prompt.messages[1].content).split()
    rounds_left = int(rounds) - len(prompt.messages) // 2
    message: dict[str, object] = {"role": "assistant", "content": None if rounds_left else "Refunded."}
    if rounds_left:
        tool = prompt.tools[-1 if rounds_left == 1 else 0].function.name
        function = {"name": tool, "arguments": f'{{"order_id": "{order_id}"}}'}
        message["tool_calls"] = [{"id": f"call_{rounds_left}", "type": "function", "function": function}]
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if rounds_left else "stop"}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
    }
