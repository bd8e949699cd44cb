"""Faults begin at a steady pace and overlap, but two brokers are never down together."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from checkrein.shell.sweep import LEASE_SECONDS
from deploy.local import LocalError

BROKERS = 3
REPLICAS = {"planner": 2, "executor": 2, "approval": 2, "audit": 2}
PACE_SECONDS = 6
LONGEST_FREEZE_SECONDS = LEASE_SECONDS + 6
MAX_STARTS = 30

# Kind: its share of the faults, and the shortest and longest time before it is lifted.
KINDS = {
    "kill a service": (5, 0, LEASE_SECONDS + 2),
    "freeze a service past its lease": (2, LEASE_SECONDS + 2, LONGEST_FREEZE_SECONDS),
    "freeze a service briefly": (1, 1, LEASE_SECONDS / 2),
    "kill a broker": (1, 2, 8),
    "crash the database": (1, 0, 4),
}
VICTIMS = ["executor"] * 4 + ["planner"] * 2 + ["approval", "audit", "gateway"]


@dataclass(frozen=True)
class Fault:
    kind: str
    victim: str
    replica: int
    seconds: float

    def __str__(self):
        return f"{self.kind}: {self.victim}-{self.replica} for {self.seconds:.1f} s"


def plan_faults(count, random):
    """Kinds are dealt from shuffled decks, so that a short run too meets all of them."""
    deck = [kind for kind, (share, *_) in KINDS.items() for _ in range(share)]
    kinds = []
    while len(kinds) < count:
        kinds += random.sample(deck, len(deck))
    return [_aim(kind, random) for kind in kinds[:count]]


def _aim(kind, random):
    victim = {"kill a broker": "kafka", "crash the database": "postgres"}.get(kind) or random.choice(VICTIMS)
    replicas = BROKERS if victim == "kafka" else REPLICAS.get(victim, 1)
    return Fault(kind, victim, random.randrange(replicas), random.uniform(*KINDS[kind][1:]))


class Saboteur:
    """`mishaps` tells of services that stopped unbidden, or did not come back."""

    def __init__(self, platform, kafka, postgres):
        self._platform, self._kafka, self._postgres = platform, kafka, postgres
        self._locks = defaultdict(asyncio.Lock)
        self.mishaps = []

    async def inflict(self, fault):
        async with self._locks["kafka" if fault.victim == "kafka" else (fault.victim, fault.replica)]:
            print(time.strftime("%H:%M:%S"), fault, flush=True)
            if fault.victim == "kafka":
                await _interrupt(fault, self._kafka.kill, self._kafka.start, fault.replica)
            elif fault.victim == "postgres":
                await _interrupt(fault, self._postgres.kill, self._postgres.start)
            else:
                await self._revive(fault.victim, fault.replica)
                freeze, kill = (self._platform.freeze, self._platform.thaw), (self._platform.kill, self._restart)
                await _interrupt(
                    fault, *(kill if fault.kind == "kill a service" else freeze), fault.victim, fault.replica
                )

    async def revive_all(self):
        for service, processes in self._platform.processes.items():
            for replica in range(len(processes)):
                await self._revive(service, replica)

    async def _revive(self, service, replica):
        if not self._platform.processes[service][replica].running:
            self.mishaps.append(f"{service}-{replica} stopped by itself")
            await asyncio.to_thread(self._restart, service, replica)

    def _restart(self, service, replica):
        """A service exits if it starts during an outage, and a supervisor would start it again."""
        for _ in range(MAX_STARTS):
            with suppress(LocalError):
                self._platform.start(service, replica)
                return
            if self._platform.processes[service][replica].running:
                break
            time.sleep(1)
        self.mishaps.append(f"{service}-{replica} did not get ready again")


async def _interrupt(fault, stop, resume, *victim):
    await asyncio.to_thread(stop, *victim)
    await asyncio.sleep(fault.seconds)
    await asyncio.to_thread(resume, *victim)
