"""The audit service's state machine."""

from collections.abc import AsyncIterator

from checkrein.audit.signatures import Notary
from checkrein.config.schema import Config
from checkrein.messages import DeadLettered, Message, Recorded
from checkrein.shell.service import Service
from checkrein.shell.step import Due, Gathered, Step
from checkrein.shell.store import Store
from checkrein.telemetry.census import Rows
from checkrein.telemetry.spans import Trace
from checkrein_audit import chains, dead_letters, erasure, expiry, records, telemetry
from checkrein_audit.tables import TABLES

Incoming = Gathered | Due | erasure.Erase | expiry.Expired | DeadLettered | dead_letters.Redrive


class Audit(Service):
    tables = TABLES
    inbox = (Recorded, DeadLettered)
    gathers = Recorded
    metrics = telemetry.METRICS

    def __init__(self, config: Config, store: Store, notary: Notary) -> None:
        self.notary = notary
        self._settings, self._store = config.audit, store

    def decide(self, step: Step, message: Incoming) -> object:
        notary, publish_at = self.notary, step.now + self._settings.checkpoint_every
        match message:
            case Gathered(messages):
                records.keep(step, notary, messages, publish_at=publish_at)
            case Due(kind, id):
                if kind is chains.Chain:
                    chains.publish(step, notary, id)
                # Every config is recorded, so a new `keep` is noticed with the checkpoint that follows.
                expiry.keep_time(step, self._settings.keep)
            case erasure.Erase():
                erasure.erase(step, notary, message)
            case expiry.Expired():
                expiry.expire(step, notary, message, publish_at=publish_at)
            case DeadLettered():
                dead_letters.keep(step, message)
            case dead_letters.Redrive():
                return dead_letters.redrive(step, message)
        return None

    def observe(self, message: Message, step: Step, trace: Trace | None) -> None:
        telemetry.observe(message, step, trace)

    async def measure(self, rows: Rows, now: float) -> None:
        await telemetry.measure(rows)

    def perform(self, work: float) -> AsyncIterator[Message]:
        return expiry.find_expired(self._store, before=work)
