"""The audit service's state machine."""

from collections.abc import AsyncIterator

from sqlalchemy import bindparam, select

from checkrein.audit.signatures import Notary
from checkrein.config.schema import Config
from checkrein.messages import NO_RUN, DeadLettered, Message, Purge, Recorded, SubjectFound
from checkrein.shell.scans import AGED_AT_ONCE, Ageing
from checkrein.shell.service import Service
from checkrein.shell.state import Payload
from checkrein.shell.step import Due, Gathered, Orphaned, Step
from checkrein.shell.store import Store
from checkrein.shell.tables import PAYLOADS
from checkrein.telemetry.census import Rows
from checkrein.telemetry.spans import Trace
from checkrein_audit import chains, dead_letters, erasure, expiry, records, telemetry
from checkrein_audit.subjects import machine as subjects
from checkrein_audit.subjects import work as subject_work
from checkrein_audit.subjects.state import StoredErasure
from checkrein_audit.tables import DEAD_LETTERS, TABLES

_OLD_DEAD_LETTERS = select(DEAD_LETTERS.c.id).where(DEAD_LETTERS.c.time < bindparam("before")).limit(AGED_AT_ONCE)


class Aged(Message):
    """What has outlived `keep_runs`, but belongs to no run and so goes with none."""

    payload_ids: list[str]
    dead_letter_ids: list[str]


Incoming = (
    Gathered
    | Due
    | erasure.Erase
    | expiry.Expired
    | DeadLettered
    | dead_letters.Redrive
    | Aged
    | Purge
    | subjects.Requested
    | subjects.Scanned
    | SubjectFound
    | subjects.Emptied
    | Orphaned
)


class Audit(Service):
    tables = TABLES
    inbox = (Recorded, DeadLettered, Purge, SubjectFound)
    gathers = Recorded
    metrics = telemetry.METRICS

    def __init__(self, config: Config, store: Store, notary: Notary) -> None:
        self.notary = notary
        self._settings, self._store = config.audit, store
        self._keep_runs = config.privacy.keep_runs
        self._ageing = Ageing(store, PAYLOADS, "payload", self._keep_runs, PAYLOADS.c.run_id.in_(("", NO_RUN)))

    def decide(self, step: Step, message: Incoming) -> object:
        notary, publish_at = self.notary, step.now + self._settings.checkpoint_every
        match message:
            case Gathered(messages):
                records.keep(step, notary, messages, publish_at=publish_at)
            case Due(kind) if kind is StoredErasure:
                subjects.hear(step, message)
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
            case Aged(payload_ids, dead_letter_ids):
                dead_letters.discard(step, dead_letter_ids, refused_before=step.now - self._keep_runs)
                for id in payload_ids:
                    step.delete(Payload, id)
            case Purge():
                subjects.finish_purge(step, message)
            case subjects.Requested():
                return subjects.begin(step, message)
            case subjects.Scanned() | SubjectFound() | subjects.Emptied() | Orphaned():
                subjects.hear(step, message)
        return None

    def observe(self, message: Message, step: Step, trace: Trace | None) -> None:
        telemetry.observe(message, step, trace)

    async def measure(self, rows: Rows, now: float) -> None:
        await telemetry.measure(rows)

    async def aged(self, now: float) -> Message | None:
        letters = await self._store.rows(_OLD_DEAD_LETTERS, {"before": now - self._keep_runs})
        payload_ids = await self._ageing.older(now)
        return Aged(payload_ids, [id for (id,) in letters]) if payload_ids or letters else None

    def perform(self, work: float | StoredErasure) -> AsyncIterator[Message]:
        if isinstance(work, StoredErasure):
            return subject_work.perform(self._store, work)
        return expiry.find_expired(self._store, before=work)
