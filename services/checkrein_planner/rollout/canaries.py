"""Promotes and withdraws an agent's versions, for one tenant: on an operator's word, or for crossing a threshold.

A candidate is reviewed shortly after one of its runs has ended, so the row is written twice a second at most.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from checkrein.api.routes import Caller
from checkrein.config.schema import Config
from checkrein.errors import UnavailableError
from checkrein.messages import Message
from checkrein.resources import VersionFigures
from checkrein.shell.step import Due, Step
from checkrein.shell.store import Store
from checkrein_planner.rollout import comparison
from checkrein_planner.rollout.comparison import Sample
from checkrein_planner.rollout.versions import Rollout, Ruling, mark_of, rollout_of
from checkrein_planner.state import StoredRun

REVIEW_SECONDS = 1.0


class Ruled(Message):
    caller: Caller
    agent: str
    status: Literal["promoted", "withdrawn"]
    comment: str | None
    mark: str | None
    figures: VersionFigures


class Reviewed(Message):
    sample: Sample
    figures: VersionFigures


@dataclass(frozen=True)
class Review:
    """Nobody owns this work. If it is lost, the end of the candidate's next run asks for it again."""

    sample: Sample

    async def perform(self, store: Store) -> AsyncIterator[Reviewed]:
        with suppress(UnavailableError):
            yield Reviewed(self.sample, await comparison.figures(store, self.sample))


def decide(config: Config, step: Step, message: Ruled | Reviewed | Due) -> None:
    match message:
        case Ruled(caller=caller):
            ruling = Ruling(message.status, caller.name, step.now, message.comment, message.mark)
            _rule(step, rollout_of(step, caller.tenant, message.agent), ruling, message.figures)
        case Due(id=id) if (rollout := step.get(Rollout, id)) and rollout.review_at is not None:
            rollout.review_at = None
            if (agent := config.agents.get(rollout.agent)) and (candidate := rollout.on_trial(agent)):
                step.start(rollout, Review(Sample.of(rollout, agent, candidate, rollout.incumbent(agent, candidate))))
        case Reviewed(sample, figures) if (agent := config.agents.get(sample.agent)) and agent.canary:
            rollout = rollout_of(step, sample.tenant, sample.agent)
            is_on_trial = rollout.on_trial(agent) == sample.version and mark_of(agent, sample.version) == sample.mark
            if is_on_trial and (reason := comparison.crossed(agent.canary, figures)):
                _rule(step, rollout, Ruling("withdrawn", None, step.now, reason, sample.mark), figures)


def note_rest(config: Config, step: Step, run: StoredRun) -> None:
    """A run has ended, or needs attention."""
    agent = config.agents.get(run.subject.agent)
    if agent and agent.canary and run.version == agent.canary.candidate:
        rollout = rollout_of(step, run.subject.tenant, run.subject.agent)
        if rollout.review_at is not None:
            step.rely_on(rollout)  # So that the review which is pending sees this run.
        elif rollout.on_trial(agent):
            step.add(rollout).review_at = step.now + REVIEW_SECONDS


def _rule(step: Step, rollout: Rollout, ruling: Ruling, figures: VersionFigures) -> None:
    version = figures.version
    if (before := rollout.rulings.get(version)) and (before.status, before.mark) == (ruling.status, ruling.mark):
        return
    rollout.rulings.pop(version, None)
    step.add(rollout).rulings[version] = ruling
    about = {"agent": rollout.agent, "version": version, "reason": ruling.reason, "figures": figures}
    step.note(rollout.tenant, ruling.by or "checkrein", f"canary.{ruling.status}", **about)
