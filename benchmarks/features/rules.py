"""What ten rules on arguments add to a call. That is too little to see from outside, so it is measured in process.

The real executor decides the same call of two tools that differ only in their rules, from proposal to intent.
"""

import random
import time
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path
from statistics import median

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.harness.figures import BenchmarkError, Figure
from checkrein.config.loading import load_config
from checkrein.messages import Mandate, Proposal, Subject, TurnProposed
from checkrein.protocols.outbound import Outbound
from checkrein.shell.state import Key
from checkrein.shell.step import Step, encode
from checkrein.values import to_json
from checkrein_executor.machine import Incoming
from checkrein_executor.messages import Attempt, Attempted, Outcome
from checkrein_executor.service import Executor

CONFIG = Path(__file__).with_name("rules.yaml")
CALLS = (1, 200)
SAMPLES = 5000
SUBJECT = Subject("run_1", "default", "shop", "clerk", "1" * 32)


async def rules(folder: Path, scale: float) -> AsyncIterator[Figure]:
    outbound = Outbound()
    run = _Run(Executor(load_config(CONFIG), outbound, Ed25519PrivateKey.generate().public_key()))
    await outbound.close()
    for number in CALLS:
        while run.turn < number:
            run.make_call()
        if run.decide(run.propose("ruled", item="gift-card")).work:
            raise BenchmarkError("A call that the last rule forbids was let through.")
        pairs = [(run.time_call("plain"), run.time_call("ruled")) for _ in range(max(100, round(SAMPLES * scale)))]
        name = f"in process, call {number} of a run"
        yield Figure(f"{name}: deciding it without rules, p50", 1e6 * median(plain for plain, _ in pairs), "µs")
        yield Figure(f"{name}: ten rules add, p50", 1e6 * median(ruled - plain for plain, ruled in pairs), "µs")


class _Run:
    """A run whose rows lie in memory. Only `make_call` changes them."""

    def __init__(self, executor: Executor) -> None:
        self._executor, self._entropy, self._orders = executor, random.Random(), count()
        self._rows: dict[Key, bytes] = {}
        self.turn = 1

    def propose(self, tool: str, item: str = "lamp") -> TurnProposed:
        order = {"order_id": f"order-{next(self._orders)}", "items": ["chair", "table", item]}
        arguments = to_json(order | {"amount": 42.5, "currency": "EUR", "reason": "It arrived broken."})
        mandate = Mandate(("requester",)) if self.turn == 1 else None
        return TurnProposed(SUBJECT, self.turn, [Proposal(tool, arguments)], "", mandate)

    def decide(self, message: Incoming) -> Step:
        step = Step(self._executor.tables, self._rows.get, self._entropy, now=time.time(), worker="me", has_room=True)
        self._executor.decide(step, message)
        return step

    def time_call(self, tool: str) -> float:
        proposal, began = self.propose(tool), time.perf_counter()
        step = self.decide(proposal)
        seconds = time.perf_counter() - began
        _attempt_of(step)
        return seconds

    def make_call(self) -> None:
        self._commit(step := self.decide(self.propose("ruled")))
        self._commit(self.decide(Attempted(_attempt_of(step), Outcome("done", '{"id":"refund"}'), 0)))
        self.turn += 1

    def _commit(self, step: Step) -> None:
        self._rows |= {key: encode(state) for key, state in step.states.items()}


def _attempt_of(step: Step) -> Attempt:
    match step.work:
        case [(_, Attempt() as attempt)]:
            return attempt
    raise BenchmarkError("A call that no rule forbids was not let through.")
