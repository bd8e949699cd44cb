"""From the messages of one batch to rows of a chain. A record is known by its id, so a second copy adds nothing."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace

from checkrein.audit import lines
from checkrein.audit.signatures import Notary
from checkrein.messages import NO_RUN, Recorded
from checkrein.resources import Verdict, moment
from checkrein.shell.step import Step
from checkrein_audit import chains
from checkrein_audit.tables import RECORDS

MAX_INDEXED_CHARACTERS = 200

_INSERT = RECORDS.insert().inline()
_TOOL_NAME = re.compile(r"[\w.:-]{1,128}")
_VERDICTS: dict[str, Verdict] = {
    "call.held": "held",
    "call.refused": "denied",
    "approval.approved": "approved",
    "approval.rejected": "rejected",
}


class _Searched(Struct):
    tool: Any = None
    purpose: Any = None
    invented: Any = None


_searched = json.Decoder(_Searched).decode


def scope_of(record: Recorded) -> str:
    """What a record's id begins with."""
    return f"tenant/{record.subject.tenant}" if record.subject.run_id == NO_RUN else record.subject.run_id


def indexed(name: str) -> str:
    """A name as the database can store and compare it."""
    return name[:MAX_INDEXED_CHARACTERS].replace("\0", "\N{REPLACEMENT CHARACTER}")


def keep(step: Step, notary: Notary, messages: Iterable[Recorded], *, publish_at: float) -> None:
    fresh = {f"{scope_of(each)}:{each.stream}:{each.number}": each for each in messages}
    for id in step.taken(RECORDS, fresh):
        del fresh[id]
    by_tenant: defaultdict[str, dict[str, Recorded]] = defaultdict(dict)
    for id, record in fresh.items():
        by_tenant[record.subject.tenant][id] = record
    step.prefetch(chains.Chain, [chains.chain_id(tenant, 0) for tenant in by_tenant])
    for chain, records in [(chains.borrow(step, notary, tenant), each) for tenant, each in by_tenant.items()]:
        head, rows = chain.seal.head, []
        # Not from the step's generator, whose next values follow from those that ids give away.
        salts, hash = secrets.token_hex(16 * len(records)).encode(), head.hash.encode()
        for index, (id, record) in enumerate(records.items()):
            envelope = _envelope(head.chain, head.length + index + 1, id, record)
            line = lines.write_line(hash, envelope, salts[32 * index : 32 * index + 32], bytes(record.data))
            rows.append(_row(record, envelope, line))
            hash = lines.stated_hash(line)
        step.execute(_INSERT, rows)
        chain.move(notary, replace(head, length=head.length + len(rows), hash=hash.decode()), publish_at=publish_at)


def _envelope(chain: int, position: int, id: str, record: Recorded) -> lines.Envelope:
    subject, data, has_run = record.subject, _searched(record.data), record.subject.run_id != NO_RUN
    has_passed = record.type == "call.started" and data.purpose in ("model", "undo")
    return lines.Envelope(
        chain=chain,
        position=position,
        id=id,
        tenant=subject.tenant,
        run_id=subject.run_id if has_run else None,
        trace_id=subject.trace_id,
        requester=subject.requester if has_run else None,
        stream=record.stream,
        number=record.number,
        type=record.type,
        time=moment(record.time),
        principal=record.principal or subject.requester,
        # A model may write anything for a tool's name, and the envelope outlasts an erasure.
        tool=data.tool
        if isinstance(data.tool, str) and _TOOL_NAME.fullmatch(data.tool) and not data.invented
        else None,
        verdict="allowed" if has_passed else _VERDICTS.get(record.type),
    )


def _row(record: Recorded, envelope: lines.Envelope, line: bytes) -> tuple[Any, ...]:
    is_opening = envelope.run_id is None or (envelope.number == 1 and envelope.stream == "planner")
    return (
        *(envelope.id, envelope.tenant, envelope.chain, envelope.position, envelope.number),
        *(envelope.time.timestamp(), envelope.trace_id, scope_of(record) if is_opening else None),
        *(envelope.type, indexed(envelope.principal), envelope.tool, envelope.verdict, line),
    )
