"""Removes the records that have outlived `audit.keep`, from the start of each chain.

The signed head then says where the chain begins. Records are hashed again on their way out, so one that was
tampered with stays, and a forged date expires nothing early.
"""

from collections.abc import AsyncIterator
from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import bindparam, select

from checkrein.audit import lines
from checkrein.audit.signatures import Notary
from checkrein.errors import UnavailableError
from checkrein.messages import Message
from checkrein.resources import ChainHead
from checkrein.shell.step import Step, decoder
from checkrein.shell.store import Store
from checkrein_audit.chains import Chain, chain_id
from checkrein_audit.reading import stretch
from checkrein_audit.tables import CHAINS, RECORDS, Expiry

MAX_PAUSE_SECONDS = 3600

_DELETE = RECORDS.delete().where(
    RECORDS.c.tenant == bindparam("tenant"),
    RECORDS.c.chain == bindparam("chain"),
    RECORDS.c.position > bindparam("after"),
    RECORDS.c.position <= bindparam("through"),
)


class Expired(Message):
    """The records that follow the start of `head`, through `position`, are past their time."""

    tenant: str
    head: ChainHead
    position: int
    hash: str


def keep_time(step: Step, keep_seconds: float | None) -> None:
    """Start a round if one is due. Should it be lost with its process, the next one does its work."""
    expiry = step.get(Expiry, "expiry")
    if keep_seconds is None:
        if expiry:
            expiry.next_at = None
        return
    expiry, pause = expiry or step.add(Expiry("expiry")), min(MAX_PAUSE_SECONDS, max(1, keep_seconds / 10))
    if expiry.next_at is None or not step.now < expiry.next_at <= step.now + pause:
        expiry.next_at = step.now + pause
        step.start(expiry, step.now - keep_seconds)


async def find_expired(store: Store, before: float) -> AsyncIterator[Expired]:
    with suppress(UnavailableError):
        for (body,) in await store.rows(select(CHAINS.c.body)):
            chain: Chain = decoder(Chain).decode(body)
            head = chain.seal.head
            while expired := await _oldest(store, chain.tenant, head, before):
                yield expired
                head = replace(head, expired=expired.position, expired_hash=expired.hash)


def expire(step: Step, notary: Notary, message: Expired, *, publish_at: float) -> None:
    seen = message.head
    chain = step.get(Chain, chain_id(message.tenant, seen.chain))
    if chain is None or not chain.is_sound(notary, message.tenant, seen.chain):
        return
    head = chain.seal.head
    if (head.expired, head.expired_hash) == (seen.expired, seen.expired_hash) and message.position <= head.length:
        chain.move(notary, replace(head, expired=message.position, expired_hash=message.hash), publish_at=publish_at)
        step.execute(_DELETE, [(message.tenant, head.chain, head.expired, message.position)])


async def _oldest(store: Store, tenant: str, head: ChainHead, before: float) -> Expired | None:
    position, hash = head.expired, head.expired_hash.encode()
    for _, _, line in await stretch(store, tenant, (head.chain, head.expired)):
        if not lines.follows(hash, line) or lines.envelope_of(line).time.timestamp() >= before:
            break
        position, hash = position + 1, lines.stated_hash(line)
    return Expired(tenant, head, position, hash.decode()) if position > head.expired else None
