"""The slow parts of an erasure. If the database goes away, the next sweep starts the part again."""

from collections.abc import AsyncIterator
from contextlib import suppress

from msgspec import Struct
from sqlalchemy import literal, select

from checkrein.audit import lines
from checkrein.errors import UnavailableError
from checkrein.kin import Kin
from checkrein.messages import Message, Received, run_of
from checkrein.redaction.mentions import Mentions
from checkrein.shell.scans import scan
from checkrein.shell.state import Payload
from checkrein.shell.step import decoder
from checkrein.shell.store import Store
from checkrein.shell.tables import PAYLOADS
from checkrein_audit.dead_letters import StoredDeadLetter
from checkrein_audit.erasure import erasures
from checkrein_audit.reading import within
from checkrein_audit.subjects.machine import Emptied, Scanned
from checkrein_audit.subjects.state import StoredErasure
from checkrein_audit.tables import DEAD_LETTERS, RECORDS

RUNS_AT_ONCE = 100

_NEVER_ERASED = ("audit.", "erasure.", "config.")
"""The types of record that account for erasures, or that an operator wrote into the config."""


class _Origin(Struct):
    parent_call: str | None = None
    continues: str | None = None


class _Opening(Struct):
    run_id: str
    data: _Origin


async def perform(store: Store, erasure: StoredErasure) -> AsyncIterator[Message]:
    with suppress(UnavailableError):
        if erasure.status == "searching":
            yield await _search(store, erasure)
            return
        runs, ids, emptied = erasure.purged[:RUNS_AT_ONCE], list(erasure.loose_records), 0
        for run_id in runs:
            ids += [id for (id,) in await store.rows(select(RECORDS.c.id).where(*within(literal(run_id))))]
        async for erase in erasures(store, erasure.tenant, ids, by=erasure.by, reference=erasure.id):
            emptied += len(erase.lines)
            yield erase
        yield Emptied(erasure.id, runs, emptied)


async def _search(store: Store, erasure: StoredErasure) -> Scanned:
    values = await store.get(Payload, PAYLOADS, erasure.id)
    assert values, "the values are kept until the planner has answered"
    mentions, tenant = Mentions(decoder(list[str]).decode(values.value), erasure.pseudonyms), erasure.tenant
    runs: set[str] = set()
    loose: list[str] = []
    kin = Kin()
    async for row in scan(store, RECORDS, tenant):
        if row.type == "run.started":
            with suppress(ValueError):  # A damaged record must not hold an erasure up.
                opening = decoder(_Opening).decode(row.body)
                call = opening.data.parent_call
                kin.add(opening.run_id, parent=call and run_of(call), continues=opening.data.continues)
        if len(runs) <= erasure.max_runs and mentions.occur_in(lines.data_of(row.body)):
            if not row.id.startswith("tenant/"):
                runs.add(row.id.partition(":")[0])
            elif not row.type.startswith(_NEVER_ERASED):
                loose.append(row.id)
    # A record holds only the start of a long result. Its receipt holds all of it.
    async for row in scan(store, PAYLOADS, tenant):
        if len(runs) <= erasure.max_runs and row.run_id.startswith("run_") and mentions.occur_in(row.body):
            runs.add(row.run_id)
    letters = [
        row.id async for row in scan(store, DEAD_LETTERS, tenant) if mentions.occur_in(await _real(store, row.body))
    ]
    return Scanned(erasure.id, sorted(kin.with_heirs(runs)), loose, letters)


async def _real(store: Store, letter: bytes) -> bytes:
    """A dead letter's record as it was received."""
    refused = decoder(StoredDeadLetter).decode(letter).refused
    payload = await store.get(Payload, PAYLOADS, refused.payload_id)
    record = decoder(Received).decode(payload.value).record if payload else refused.record
    return b" ".join(filter(None, (record.value, *(value for _, value in record.headers))))
