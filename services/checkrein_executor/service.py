"""The executor's state machine, joined to its tools."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from checkrein.config.schema import Config
from checkrein.messages import ApprovalSettled, HaltRequested, Message, Purge, Served, TurnProposed
from checkrein.protocols.outbound import Outbound
from checkrein.shell.service import Service
from checkrein.shell.step import Step
from checkrein.telemetry.census import Rows
from checkrein.telemetry.spans import Trace
from checkrein_executor import machine, telemetry
from checkrein_executor.gate import Gate
from checkrein_executor.messages import Attempt, Attempted
from checkrein_executor.sandbox.tools import open_sandboxes
from checkrein_executor.tables import TABLES
from checkrein_executor.tools.registry import register_tools
from checkrein_executor.tools.runtime import Clock
from checkrein_executor.witness import Witness


class Executor(Service):
    tables = TABLES
    inbox = (TurnProposed, HaltRequested, Purge, ApprovalSettled, Served)
    metrics = telemetry.METRICS

    def __init__(
        self,
        config: Config,
        outbound: Outbound,
        permit_key: Ed25519PublicKey,
        clock: Clock = time.time,
        witness: Witness | None = None,
    ) -> None:
        self._gate = Gate(config, register_tools(config, outbound, clock), permit_key, witness or Witness())
        self._clock = clock

    async def open(self, cleanup: AsyncExitStack) -> None:
        for tool in self._gate.tools.values():
            cleanup.push_async_callback(tool.runtime.close)
        await open_sandboxes({name: tool.runtime for name, tool in self._gate.tools.items()}, cleanup)

    def decide(self, step: Step, message: machine.Incoming) -> object:
        return machine.decide(self._gate, step, message)

    def observe(self, message: Message, step: Step, trace: Trace | None) -> None:
        telemetry.observe(self._gate.tools, message, step, trace)

    async def measure(self, rows: Rows, now: float) -> None:
        await telemetry.measure(rows)

    async def aged(self, now: float) -> None:
        await self._gate.witness.catch_up()

    async def perform(self, work: Attempt) -> AsyncIterator[Message]:
        if objection := await self._gate.witness.objection(work, work.deadline - self._clock()):
            yield Attempted(work, objection, 0)
            return
        since = self._clock()
        async for outcome in self._gate.tools[work.tool].run(work):
            # Only the time within the deadline counts against the run, so a frozen process costs it no more.
            until = max(since, min(self._clock(), work.deadline))
            yield Attempted(work, outcome, round(until - since, 4))
            since = until
