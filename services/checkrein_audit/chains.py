"""A tenant's chains, numbered from 0. Each commit extends one of them and signs its new head.

A chain is lent to the replica that writes it, for as long as it keeps writing. So a tenant has as many chains as
replicas ever wrote at once, and no replica waits for another, wherever the partitions go.

Nothing is signed on the word of the database. A head whose signature does not hold is left as it is, as evidence.
"""

from collections.abc import Collection, Iterator
from itertools import count

from checkrein.audit.lines import FIRST_HASH
from checkrein.audit.signatures import Notary
from checkrein.messages import CHECKPOINTS_TOPIC
from checkrein.resources import ChainHead, Checkpoint, Signed, moment
from checkrein.shell.state import State
from checkrein.shell.step import Event, Step

LOAN_SECONDS = 1.0


class Seal(Signed, tag="seal"):
    id: str
    head: ChainHead


class Chain(State):
    is_common = True

    tenant: str
    seal: Seal
    writer: str = ""
    written_at: float = 0.0
    publish_at: float | None = None

    def due_at(self) -> float | None:
        return self.publish_at

    def columns(self) -> tuple[str]:
        return (self.tenant,)

    def is_sound(self, notary: Notary, tenant: str, number: int) -> bool:
        return self.id == self.seal.id == chain_id(tenant, number) and notary.accepts(self.seal)

    def move(self, notary: Notary, head: ChainHead, *, publish_at: float) -> None:
        self.seal = notary.sign(Seal(self.id, head))
        self.publish_at = self.publish_at or publish_at


def chain_id(tenant: str, number: int) -> str:
    return f"{tenant} {number}"


def borrow(step: Step, notary: Notary, tenant: str) -> Chain:
    """The first sound chain that no other replica is writing, or else a new one."""
    number = 0
    while chain := step.get(Chain, id := chain_id(tenant, number)):
        is_free = chain.writer == step.worker or chain.written_at + LOAN_SECONDS <= step.now
        if is_free and chain.is_sound(notary, tenant, number):
            break
        number += 1
    chain = chain or step.add(Chain(id, tenant, Seal(id, ChainHead(number, 0, FIRST_HASH, 0, FIRST_HASH))))
    chain.writer, chain.written_at = step.worker, step.now
    return chain


def checkpoint(notary: Notary, tenant: str, chains: Collection[Chain], now: float) -> Checkpoint:
    """A number that is skipped counts as broken."""
    heads = {
        each.seal.head.chain: each.seal.head for each in chains if each.is_sound(notary, tenant, each.seal.head.chain)
    }
    broken = [number for number in range(max(len(chains), max(heads, default=-1) + 1)) if number not in heads]
    return notary.sign(Checkpoint(tenant, moment(now), [heads[number] for number in sorted(heads)], broken))


def publish(step: Step, notary: Notary, id: str) -> None:
    chain = step.get(Chain, id)
    if chain and chain.publish_at is not None and chain.publish_at <= step.now:
        chain.publish_at = None
        signed = checkpoint(notary, chain.tenant, list(_chains(step, chain.tenant)), step.now)
        step.publish(
            Event(CHECKPOINTS_TOPIC, "checkrein.checkpoint", step.new_id("checkpoint"), "/v1/audit/chain", signed)
        )


def _chains(step: Step, tenant: str) -> Iterator[Chain]:
    for number in count():
        if (chain := step.get(Chain, chain_id(tenant, number))) is None:
            return
        yield chain
