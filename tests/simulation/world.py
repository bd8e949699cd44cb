"""One seed, from the first process to the reckoning."""

import asyncio
import logging
import random
import traceback
from contextvars import Context
from types import SimpleNamespace
from unittest.mock import patch

from checkrein.shell.brakes import Brake
from checkrein_approval.state import StoredApproval
from checkrein_executor.checks.stops import Switchboard
from checkrein_executor.ledger import Claim, Ledger
from checkrein_planner.model import client
from checkrein_planner.state import StoredRun
from tests.simulation.brakes import Inspector
from tests.simulation.broker import Broker
from tests.simulation.database import Disk
from tests.simulation.faults import Faults
from tests.simulation.loop import EPOCH, VirtualLoop
from tests.simulation.model import Model
from tests.simulation.people import People
from tests.simulation.processes import Process
from tests.simulation.promises import Judge
from tests.simulation.reckoning import FAULTY, STUCK, reckon
from tests.simulation.story import Story
from tests.simulation.target import Target
from tests.simulation.workload import draw_plans, draw_stops, with_sub_agents

SERVICES = ("planner", "executor", "approval", "audit")
MAX_SECONDS = 150
TICK_SECONDS = 0.5


def simulate(seed):
    """Return the seed's story."""
    world = World(seed)
    log = logging.getLogger("checkrein")
    with (
        patch.object(log, "handle", world.note_log),
        patch.object(client, "time", SimpleNamespace(monotonic=world.loop.time)),
    ):
        world.loop.run_until_complete(world.guarded(world.run()))
    return world.story


class World:
    def __init__(self, seed):
        self.dice, self.story = random.Random(seed), Story(seed)
        self.loop = VirtualLoop(self._note_error)
        self.story.clock = self.loop.time
        self.shape = self.dice.choices(("embedded", "split", "whole replicas"), (3, 6, 1))[0]
        plans = draw_plans(self.dice)
        self.plans = {plan.name: plan for plan in (with_sub_agents(self.dice, plans) if seed % 4 == 3 else plans)}
        self.faults, self.disk = Faults(self.dice, self.story), Disk()
        self.broker = None if self.shape == "embedded" else Broker(self)
        self.target, self.model, self.people, self.judge = Target(self), Model(self), People(self), Judge(self)
        self.inspector = Inspector(self)
        self.processes = []
        self._outside = Context()
        self._pending = 0

    async def run(self):
        self.story.reached[f"shape: {self.shape}"] += 1
        for services in self._layout():
            self.start(services)
        for plan in self.plans.values():
            self.story.tell(str(plan))
            self.people.begin(plan)
        for stop in draw_stops(self.dice, self.plans.values()):
            self.spawn(self.people.stop(stop))
        while not self._is_at_rest() and self.loop.time() < EPOCH + MAX_SECONDS:
            await asyncio.sleep(TICK_SECONDS)
            self._disturb()
        self.story.require(self._is_at_rest(), STUCK, f"there is no rest for {list(self.disk.unfinished())}")
        reckon(self)
        self.inspector.reckon()

    def start(self, services):
        self.processes.append(Process(self, services))

    def pick(self, service):
        serving = [each for each in self.processes if service in each.services and each.is_serving()]
        return self.dice.choice(serving) if serving else None

    def later(self, seconds, function, *arguments):
        """Have something happen outside every process. The world is not at rest until it has."""

        def happen():
            self._pending -= 1
            function(*arguments)

        self._pending += 1
        self.loop.call_later(seconds, happen, context=self._outside)

    def spawn(self, coroutine):
        async def happen():
            await coroutine
            self._pending -= 1

        self._pending += 1
        self.loop.create_task(self.guarded(happen()), context=Context())

    async def guarded(self, coroutine):
        try:
            await coroutine
        except Exception as error:
            self._note_error(error)

    def witness(self, process, states, work):
        """Called at the instant of each commit."""
        for state in states:
            if description := _describe(state):
                self.story.tell(f"{process} commits {description}")
                self.judge.notice(state)
                self.people.notice(state)
        self.inspector.check_commit(states, work)

    def note_log(self, record):
        if record.exc_info:
            self._note_error(record.exc_info[1])

    def _note_error(self, error):
        self.story.require(
            False, FAULTY, error if isinstance(error, str) else "".join(traceback.format_exception(error))
        )

    def _layout(self):
        if self.shape != "split":
            return [SERVICES] * (1 if self.shape == "embedded" else 2)
        second = {"planner": 0.4, "executor": 0.7, "approval": 0.2, "audit": 0.1}
        return [(name,) for name in SERVICES for _ in range(1 + (self.dice.random() < second[name]))]

    def _disturb(self):
        if self.faults.strikes("database outage", "every process"):
            self.disk.away_until = self.loop.time() + self.dice.uniform(0, self.dice.choice((1, 1, 10)))
        if (process := self.pick(self.dice.choice(SERVICES[:2]))) and self.faults.strikes("shutdown", process):
            process.spawn(process.shut_down())

    def _is_at_rest(self):
        return not (self._pending or not all(each.is_idle() for each in self.processes) or any(self.disk.unfinished()))


def _describe(state):
    match state:
        case StoredRun(standing=standing):
            return f"{state.id}: {standing.status} {standing.reason or ''}"
        case Ledger():
            calls = [f"{call.id.partition('.')[2]} {call.tool} {call.status}" for call in state.calls]
            entries = [f"{id.partition('.')[2]} {entry.outcome}" for id, entry in state.entries.items()]
            return f"the ledger of {state.id}: calls {calls}, entries {entries}"
        case StoredApproval():
            return f"{state.id} for {state.request.call_id}: {state.status}"
        case Claim():
            return f"the business key {state.id[:4]}: {state.outcome} by {state.call_id}"
        case Switchboard():
            return f"the stops {list(state.stops)}"
        case Brake():
            waiting = sum(line.end - line.first for line in state.lines.values())
            return f"the brake {state.id}: {state.in_use} in use, {waiting} in line, {state.failures} failures"
    return None


def outcome_of(seed):
    """The situations that it reached, and what is wrong, if anything. It passes between processes."""
    story = simulate(seed)
    return story.reached, story.verdict() if story.broken else None
