"""The planner's state machine, joined to its triggers and its model."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from checkrein.config.schema import Config
from checkrein.errors import UnavailableError
from checkrein.messages import Message, Purge, Record, Reported, SubjectSought
from checkrein.protocols.outbound import Outbound
from checkrein.resources import FINAL_STATUSES, Usage
from checkrein.shell.scans import Ageing
from checkrein.shell.service import Service
from checkrein.shell.step import Step
from checkrein.shell.store import Store
from checkrein.telemetry.census import Rows
from checkrein.telemetry.spans import Trace
from checkrein_planner import machine, telemetry, triggers
from checkrein_planner.backlog import Backlog
from checkrein_planner.context.chores import Chores
from checkrein_planner.context.toolbox import Toolbox
from checkrein_planner.context.transcript import Transcripts
from checkrein_planner.messages import Answered, Ask, Failure, Reply
from checkrein_planner.model.client import ModelClient
from checkrein_planner.model.prompt import Prompt
from checkrein_planner.privacy import erasure, retention
from checkrein_planner.rollout.canaries import Review
from checkrein_planner.routing.router import Router
from checkrein_planner.tables import RUNS, TABLES


class Planner(Service):
    tables = TABLES
    inbox = (Reported, Purge, SubjectSought)
    metrics = telemetry.METRICS

    def __init__(self, config: Config, store: Store, outbound: Outbound) -> None:
        self.topics = {trigger.topic: triggers.tenant_of(config, trigger.topic) for trigger in config.triggers}
        self._config, self._store = config, store
        self._ageing = Ageing(store, RUNS, "run", config.privacy.keep_runs, (RUNS.c.status + "").in_(FINAL_STATUSES))
        self._backlog = Backlog(store, config.max_queued_runs)
        self._transcripts = Transcripts(store)
        self._model = ModelClient(config, outbound)
        self._toolbox = Toolbox(config, Router(config, outbound))
        self._chores = Chores(store, self._transcripts, self._toolbox.router, self._model)

    def decide(self, step: Step, message: machine.Incoming) -> object:
        return machine.decide(self._config, self._toolbox, step, message)

    def observe(self, message: Message, step: Step, trace: Trace | None) -> None:
        telemetry.observe(message, step, trace)

    async def measure(self, rows: Rows, now: float) -> None:
        await telemetry.measure(rows)

    def read(self, record: Record) -> Iterator[Message]:
        return triggers.starts(self._config, record)

    async def is_full(self, topic: str) -> bool:
        with suppress(UnavailableError):
            tenants = triggers.tenants_of(self._config, topic)
            return any([await self._backlog.is_full(tenant) for tenant in tenants])
        return False

    async def aged(self, now: float) -> Message | None:
        return retention.Aged(ids) if (ids := await self._ageing.older(now)) else None

    def perform(self, work: Ask | Review | SubjectSought) -> AsyncIterator[Message]:
        if isinstance(work, Ask):
            return self._ask(work)
        return erasure.look(self._store, work) if isinstance(work, SubjectSought) else work.perform(self._store)

    async def _ask(self, work: Ask) -> AsyncIterator[Message]:
        run_id = work.subject.run_id
        try:
            if work.chore:
                yield await self._chores.do(work, work.chore)
                return
            prompt = Prompt(work.tools, (await self._transcripts.view(work)).joined())
        except UnavailableError as error:
            yield Answered(run_id, work.number, Failure("model_unavailable", str(error)), Usage())
            return
        async for message in self._model.ask(work, prompt):
            if isinstance(message, Answered) and isinstance(message.outcome, Reply) and not message.outcome.calls:
                self._transcripts.forget(run_id)
            yield message
