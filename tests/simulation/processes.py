"""A simulated process: the real shell and services, which can crash, freeze and be shut down."""

import asyncio
import random
from contextlib import suppress
from contextvars import Context

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.audit.signatures import Notary
from checkrein.errors import UnavailableError
from checkrein.messages import Received
from checkrein.protocols.outbound import Outbound
from checkrein.shell.loop import Shell
from checkrein.shell.sweep import LEASE_SECONDS
from checkrein_approval import routes as approval_routes
from checkrein_approval.service import Approvals
from checkrein_audit.service import Audit
from checkrein_executor import routes as executor_routes
from checkrein_executor.service import Executor
from checkrein_executor.witness import Witness
from checkrein_planner import routes as planner_routes
from checkrein_planner.service import Planner
from tests.simulation.database import Line, WatchedStore
from tests.simulation.loop import PROCESS, now
from tests.simulation.workload import CONFIG

SESSION_SECONDS = 6
DRAIN_SECONDS = 0.5


class _Wire(Outbound):
    async def send(self, method, url, headers, body, *, seconds):
        process = PROCESS.get()
        peer = process.world.model if url.host == "model.invalid" else process.world.target
        return await peer.serve(process, url, headers, body, seconds)


_KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
NOTARY = Notary(Ed25519PrivateKey.from_private_bytes(bytes(range(1, 33))))
# These remember nothing, so every process of every seed can share them.
_STATELESS = {
    "executor": Executor(CONFIG, _Wire(), _KEY.public_key(), now),
    "approval": Approvals(CONFIG, _Wire(), _KEY),
}


class Process:
    def __init__(self, world, services):
        self.world, self.services = world, services
        self._name = f"{services[0] if len(services) == 1 else 'server'}#{len(world.processes)}"
        self.alive = True
        store = WatchedStore(Line(world, self, exclusive=world.broker is None))
        own = {"planner": lambda: Planner(CONFIG, store, _Wire()), "audit": lambda: Audit(CONFIG, store, NOTARY)}
        self.shell = Shell(
            [_STATELESS.get(name) or own[name]() for name in services],
            store,
            world.broker and world.broker.publish,
            clock=world.loop.time,
            entropy=random.Random(world.dice.getrandbits(64)),
        )
        self.handlers = planner_routes.handlers(self.shell, CONFIG) | executor_routes.handlers(
            self.shell, CONFIG, Witness()
        )
        self.handlers |= approval_routes.handlers(self.shell, CONFIG)
        self._fetched, self._handled = [], []
        self._has_mail = asyncio.Event()
        self._turning = self.spawn(world.guarded(self.shell.run()))
        self._reading = self.spawn(world.guarded(self._consume()))
        world.story.tell(f"{self} starts")

    def __str__(self):
        return self._name

    def spawn(self, coroutine):
        context = Context()
        context.run(PROCESS.set, self)
        return self.world.loop.create_task(coroutine, context=context)

    def is_serving(self):
        return self.alive and not self.shell.process.draining and not self.world.loop.is_frozen(self)

    def is_idle(self):
        return not self.alive or (self.is_serving() and not self._fetched)

    def fetch(self, service, record):
        self._fetched.append((service, record))
        self._has_mail.set()

    async def risk(self, moment):
        """The process may crash or freeze right here."""
        self.risk_crash(moment)
        await self.risk_freeze(moment)

    def risk_crash(self, moment):
        if self.world.faults.strikes(f"crash {moment}", self):
            self._exit()
            raise asyncio.CancelledError

    async def risk_freeze(self, moment):
        world = self.world
        if world.faults.strikes(f"freeze {moment}", self):
            seconds = world.dice.choice((world.dice.uniform(0, 2), LEASE_SECONDS + world.dice.uniform(0, 4)))
            world.loop.freeze(self)
            world.later(seconds, self._thaw, seconds)
            if seconds > SESSION_SECONDS:
                world.later(SESSION_SECONDS, self._lose_partitions)
            await asyncio.sleep(0)

    async def shut_down(self):
        await self.shell.drain(DRAIN_SECONDS)
        self._turning.cancel()
        await asyncio.sleep(0)
        with suppress(UnavailableError):
            await self.shell.resign()
        self._exit()

    def _thaw(self, seconds):
        self.world.story.tell(f"{self} thaws")
        self.world.story.reached["a process thaws after its lease ran out"] += seconds > LEASE_SECONDS
        self.world.loop.thaw(self)

    def _exit(self):
        world, self.alive = self.world, False
        world.story.tell(f"{self} is gone")
        world.loop.kill(self)
        self._lose_partitions()
        world.later(world.dice.uniform(0, 0.5), world.start, self.services)

    def _lose_partitions(self):
        """Offsets are committed on a timer, so what was handled in the last second comes again too."""
        recent = [mail for at, mail in self._handled if at > now() - 1]
        for service, record in (*recent, *self._fetched):
            self.world.broker.deliver(service, record, after=0.1)

    async def _consume(self):
        while await self._has_mail.wait():
            self._has_mail.clear()
            await asyncio.sleep(0.001)
            for service in self.services:
                mail = [each for each in self._fetched if each[0] == service]
                await self.shell.tell(service, [Received(record) for _, record in mail])
                self._handled += [(now(), each) for each in mail]
                for each in mail:
                    self._fetched.remove(each)
