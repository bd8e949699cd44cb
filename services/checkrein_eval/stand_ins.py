"""The two services that differ on a stage. Both decide with their real state machines."""

from collections.abc import AsyncIterator
from typing import Any

from checkrein.config.abilities import Memory
from checkrein.config.schema import Config
from checkrein.messages import Handover, Message
from checkrein.shell.service import Service
from checkrein.shell.step import Step
from checkrein_eval.world import World
from checkrein_executor.messages import Attempt, Attempted
from checkrein_executor.service import Executor
from checkrein_executor.tools.answers import interpreted
from checkrein_planner.abilities.memory import remember
from checkrein_planner.service import Planner
from checkrein_planner.state import StoredRun


class StandInExecutor(Service):
    """The real executor decides, and `world` answers. Its own runtimes check arguments, but are never opened or run."""

    tables, inbox = Executor.tables, Executor.inbox
    world: World

    def __init__(self, config: Config, executor: Executor) -> None:
        self._config, self._executor = config, executor

    def decide(self, step: Step, message: Any) -> object:
        return self._executor.decide(step, message)

    async def perform(self, work: Attempt) -> AsyncIterator[Message]:
        tool = self._config.tools[work.tool]
        yield Attempted(work, interpreted(await self.world.outcome_of(work), tool.errors, tool.effect), 0)


class Reminded(Message):
    """Notes that a run is to find in its agent's memory."""

    run_id: str
    memory: Memory | None
    notes: list[str]


class RemindedPlanner(Planner):
    def decide(self, step: Step, message: Any) -> object:
        if not isinstance(message, Reminded):
            return super().decide(step, message)
        if message.memory and (run := step.get(StoredRun, message.run_id)):
            for note in message.notes:
                remember(
                    step,
                    run,
                    message.memory,
                    Handover(f"{run.id}.0.0", "save_memory", {"note": note}, None, undo=False),
                )
        return None
