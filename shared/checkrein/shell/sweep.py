"""Finds the states that no message will wake: those that are due or old, and those whose worker is gone.

Work is claimed by a process, not by a partition. It stays claimed for as long as that process renews its lease,
however long the work takes and wherever the partitions go.

Work that finds no room stands in a line, which is its table's negative `due_at`s. While a line has lately been seen,
each process takes as much from its head as it has room for, ahead of new work. Waiting in it writes nothing.
"""

from collections.abc import Container

from sqlalchemy import Table

from checkrein.messages import Message
from checkrein.shell.batch import Process
from checkrein.shell.service import Service
from checkrein.shell.state import Key, State
from checkrein.shell.step import Due, Orphaned
from checkrein.shell.store import Store

SWEEP_SECONDS = 1.0
LEASE_SECONDS = 8.0
MAX_FOUND_PER_SWEEP = 500
# A burst of deadlines is swept together, not each by itself.
MIN_GAP_SECONDS = 0.02
AGED_GAP_SECONDS = 0.1
LINE_MEMORY_SECONDS = 2 * SWEEP_SECONDS
LINE_SPREAD = 16


class Sweeper:
    def __init__(self, process: Process, store: Store) -> None:
        self._process, self._store = process, store
        self.next_at = 0.0
        self.workers: set[str] = set()
        """Those that held a lease for any of this process's services at the last sweep."""
        self._leases_unreliable_until = 0.0
        self._failed = False
        self._lines_seen_at: dict[type[State], float] = {}

    def seconds_to_rest(self) -> float:
        seconds = max(0.0, self.next_at - self._process.clock())
        return min(seconds, MIN_GAP_SECONDS) if self._lines_seen_at else seconds

    def note(self, state: State) -> None:
        """This state has just been committed."""
        if (due_at := state.due_at()) is None:
            return
        if due_at < 0:
            self._lines_seen_at[type(state)] = self._process.clock()
        else:
            self.expect(due_at)

    def expect(self, due_at: float) -> None:
        if due_at < self.next_at:
            self.next_at = min(self.next_at, max(due_at, self._process.clock() + MIN_GAP_SECONDS))

    def note_outage(self) -> None:
        """Nobody can renew a lease while the database is gone, so the others get time to catch up afterwards."""
        self._failed = True
        self._leases_unreliable_until = self._process.clock() + LEASE_SECONDS / 2
        self.next_at = 0.0

    async def sweep(self, busy: Container[Key]) -> list[tuple[str, Message]]:
        """`busy` holds the states that this process has a task for. It must not change until these are decided."""
        now = self._process.clock()
        self.next_at, self.workers = now + SWEEP_SECONDS, set()
        found: list[tuple[str, Message]] = []
        for name, service in self._process.services.items():
            found += [(name, message) for message in await self._orphans(service, busy, now) + await self._due(service)]
            if aged := await service.aged(now):
                found.append((name, aged))
                self.expect(now + AGED_GAP_SECONDS)
        self._failed = False
        self._lines_seen_at = {kind: at for kind, at in self._lines_seen_at.items() if now < at + LINE_MEMORY_SECONDS}
        return found

    async def next_in_line(self) -> list[tuple[str, Message]]:
        found: list[tuple[str, Message]] = []
        for kind in list(self._lines_seen_at):
            for name, service in self._process.services.items():
                if kind in service.tables.of and (room := min(self._process.room(name), MAX_FOUND_PER_SWEEP)):
                    found += [(name, Due(kind, id)) for id in await self._head_of(service.tables.of[kind], room)]
        return found

    async def resign(self) -> None:
        """Give the leases up, so that what is left undone is taken over at once."""
        for service in self._process.services.values():
            await self._store.renew_lease(service.tables.leases, self._process.worker, now=0, until=0)

    async def _head_of(self, table: Table, room: int) -> list[str]:
        """Replicas that all reached for the very first would spoil each other's commits."""
        choice = room if self._store.database.exclusive else room + LINE_SPREAD
        ids = [id for id, _ in await self._store.due(table, -1, choice)]
        return ids if len(ids) <= room else self._process.entropy.sample(ids, room)

    async def _orphans(self, service: Service, busy: Container[Key], now: float) -> list[Message]:
        me = self._process.worker
        # Owners are read before leases: a worker takes its lease before it owns anything.
        owned = [
            (kind, (table, id), owner)
            for kind, table in service.tables.of.items()
            if kind.owner is not State.owner
            for id, owner in await self._store.owned(table)
        ]
        alive = {me}
        if self._failed or not self._store.database.exclusive:  # After a failure, this also shows that writes work.
            alive = await self._store.renew_lease(service.tables.leases, me, now=now, until=now + LEASE_SECONDS)
        if self._store.database.exclusive:
            alive = {me}
        elif now < self._leases_unreliable_until:
            alive |= {owner for _, _, owner in owned}
        self.workers |= alive
        # A commit that was reported as failed may have succeeded, and left a claim of ours with no task behind it.
        orphans: list[Message] = [
            Orphaned(kind, key[1], owner)
            for kind, key, owner in owned
            if owner not in alive or (owner == me and key not in busy)
        ]
        if len(orphans) > MAX_FOUND_PER_SWEEP:
            self.expect(now)
        return orphans[:MAX_FOUND_PER_SWEEP]

    async def _due(self, service: Service) -> list[Message]:
        found: list[Message] = []
        for kind, table in service.tables.of.items():
            if kind.due_at is State.due_at:
                continue
            rows = await self._store.due(table, self.next_at, MAX_FOUND_PER_SWEEP)
            if rows and rows[0][1] < 0:
                self._lines_seen_at[kind] = self._process.clock()
                rows = await self._store.due(table, self.next_at, MAX_FOUND_PER_SWEEP, since=0)
            now = self._process.clock()
            found += [Due(kind, id) for id, due_at in rows if due_at <= now]
            upcoming = [due_at for _, due_at in rows if due_at > now]
            if upcoming or len(rows) == MAX_FOUND_PER_SWEEP:
                self.expect(min(upcoming, default=now))
        return found
