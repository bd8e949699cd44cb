"""The approval service's state machine, joined to the topic of decisions and to those that it notifies."""

from collections.abc import AsyncIterator, Iterator

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.config.schema import Config
from checkrein.messages import DECISIONS_TOPIC, ApprovalWanted, Message, Purge, Record
from checkrein.protocols.outbound import Outbound
from checkrein.shell.service import Service
from checkrein.shell.step import Step
from checkrein.telemetry.census import Rows
from checkrein.telemetry.logs import working_for
from checkrein.telemetry.spans import Trace
from checkrein_approval import machine, telemetry
from checkrein_approval.desk import Desk
from checkrein_approval.notifying import courier, deliveries
from checkrein_approval.systems import read_decision
from checkrein_approval.tables import TABLES


class Approvals(Service):
    tables = TABLES
    inbox = (ApprovalWanted, Purge)
    metrics = telemetry.METRICS

    def __init__(self, config: Config, outbound: Outbound, permit_key: Ed25519PrivateKey) -> None:
        self.topics = {DECISIONS_TOPIC: "default"}
        self._config, self._outbound, self._key = config, outbound, permit_key

    def decide(self, step: Step, message: machine.Incoming) -> object:
        return machine.decide(Desk(step, self._config, self._key), message)

    def observe(self, message: Message, step: Step, trace: Trace | None) -> None:
        telemetry.observe(step, trace)

    async def measure(self, rows: Rows, now: float) -> None:
        await telemetry.measure(rows, now)

    def read(self, record: Record) -> Iterator[Message]:
        yield read_decision(self._config, record)

    async def perform(self, work: deliveries.Attempt | deliveries.Abandoned) -> AsyncIterator[Message]:
        working_for.set(work.subject)
        if isinstance(work, deliveries.Attempt):
            yield await courier.deliver(self._config, self._outbound, work)
        else:
            courier.log_abandoned(work.delivery)
