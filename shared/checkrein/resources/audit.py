"""The audit record, and the signed statements that vouch for it."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

Verdict = Literal["allowed", "held", "denied", "approved", "rejected"]


class Signed(Struct, kw_only=True, tag_field="type", forbid_unknown_fields=True):
    """The word of the checkpoint key that has the id `key`."""

    key: str = ""
    signature: str = ""


class Erasure(Signed, tag="erasure"):
    """Stands in for a record's content, of which only `digest` is left."""

    digest: str
    by: str
    reference: str
    time: datetime


class AuditRecord(Struct):
    """One thing that happened, in a run or outside any. `number` counts from 1 within `stream`, so a gap shows.

    `principal` is whoever acted, or else the run's requester. An `erased` record has empty `data`.
    """

    id: str
    run_id: str | None
    trace_id: str
    stream: str
    number: int
    type: str
    time: datetime
    data: dict[str, Any]
    tenant: str = ""
    requester: str | None = None
    principal: str = ""
    tool: str | None = None
    verdict: Verdict | None = None
    chain: int = 0
    position: int = 0
    hash: str = ""
    salt: str | None = None
    erased: Erasure | None = None


class ChainHead(Struct, forbid_unknown_fields=True):
    """A chain has had `length` records and ends in `hash`. The first `expired` are gone, up to `expired_hash`."""

    chain: int
    length: int
    hash: str
    expired: int
    expired_hash: str


class Checkpoint(Signed, tag="checkpoint"):
    """Where each of a tenant's chains ended at `time`. The `broken` ones are gone, or their heads are forged."""

    tenant: str
    time: datetime
    chains: list[ChainHead]
    broken: list[int]
