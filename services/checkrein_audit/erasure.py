"""Erases the content of records. A signed statement takes its place, so no erasure by anyone else verifies."""

from collections.abc import AsyncIterator, Iterable
from itertools import batched

from sqlalchemy import bindparam, select

from checkrein.audit import lines
from checkrein.audit.signatures import Notary
from checkrein.messages import Message
from checkrein.resources import Erasure, moment
from checkrein.shell.step import Step
from checkrein.shell.store import Store
from checkrein_audit.tables import RECORDS

ERASED_AT_ONCE = 500

_REWRITE = RECORDS.update().values(body=bindparam("line")).where(RECORDS.c.id == bindparam("record"))


class Erase(Message):
    tenant: str
    by: str
    reference: str
    lines: dict[str, bytes]


async def erasures(store: Store, tenant: str, ids: Iterable[str], *, by: str, reference: str) -> AsyncIterator[Erase]:
    """The messages that erase those of a tenant's records that still have content. Raises UnavailableError.

    `by` is the principal who asked, and `reference` an id for the request. Both stay in the record, as does an
    `audit.erased` that lists the ids.
    """
    column = RECORDS.c
    for some in batched(ids, ERASED_AT_ONCE, strict=False):
        rows = await store.rows(select(column.id, column.tenant, column.body).where(column.id.in_(some)))
        if whole := {id: line for id, owner, line in rows if owner == tenant and not lines.erasure_in(line)}:
            yield Erase(tenant, by, reference, whole)


def erase(step: Step, notary: Notary, message: Erase) -> None:
    def emptied(line: bytes) -> bytes:
        erasure = Erasure(lines.content_digest(line), message.by, message.reference, moment(step.now))
        return lines.erased_line(line, notary.sign(erasure))

    step.note(message.tenant, message.by, "audit.erased", reference=message.reference, records=list(message.lines))
    step.execute(_REWRITE, [(emptied(line), id) for id, line in message.lines.items()])
