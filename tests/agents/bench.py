"""The planner and the executor in this process, for tests that move the clock or change the config."""

import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.api.routes import Caller
from checkrein.config.loading import load_config
from checkrein.protocols.outbound import Response
from checkrein.shell.service import Service
from checkrein.shell.store import Store
from checkrein.shell.tables import Tables
from checkrein_eval.scratch import Scratch, Stepper
from checkrein_executor.service import Executor
from checkrein_planner.handlers import conversations
from checkrein_planner.messages import Start
from checkrein_planner.service import Planner
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import RUNS

SHOP = Caller("shop", "default", frozenset({"requester"}))
OPERATOR = Caller("ops", "default", frozenset({"operator"}))


def answer(content, status=200):
    return Response(status, {"content-type": "application/json"}, json.dumps(content).encode(), True, None)


class Deaf(Service):
    def __init__(self, name):
        self.tables = Tables(name)

    def decide(self, step, message):
        return None


class Bench:
    """`outside` has a `send`, which answers for models and tools."""

    def __init__(self, folder, outside):
        self._path, self.outside = folder / "checkrein.yaml", outside
        self.scratch = Scratch(Planner.tables, Executor.tables)
        self.store, self.stepper = Store(self.scratch), None

    def deploy(self, settings):
        self._path.write_text(json.dumps(settings))
        config, key = load_config(self._path), Ed25519PrivateKey.generate().public_key()
        executor = Executor(config, self.outside, key, lambda: self.stepper.now)
        services = [Planner(config, self.store, self.outside), executor, Deaf("approval"), Deaf("audit")]
        self.stepper = Stepper(services, self.store, self.stepper.now + 1 if self.stepper else 1e9, lambda state: None)

    async def ask(self, message, service="planner"):
        answered = await self.stepper.ask(service, message)
        await self.stepper.work()
        return answered

    async def run(self, agent, input, continues=None):
        """Return the run once no work is left."""
        start = Start(SHOP, agent, input, {}, None)
        if continues:
            await conversations.take_up(self.store, start, continues.id)
        return await self.read((await self.ask(start)).id)

    async def read(self, run_id):
        run = await self.store.get(StoredRun, RUNS, run_id)
        return run and run.public()
