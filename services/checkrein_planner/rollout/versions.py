"""Which version of its agent a run gets. Starting a run only reads the rulings, so replicas share no hot row."""

from typing import Literal

from msgspec import Struct, field

from checkrein.config.schema import Agent
from checkrein.config.versions import BASE
from checkrein.shell.state import State
from checkrein.shell.step import Step
from checkrein.values import digest
from checkrein_planner.messages import Start
from checkrein_planner.state import StoredRun


class Ruling(Struct, frozen=True):
    """Without `by`, the platform made it. `mark` is that of the settings which were judged."""

    status: Literal["promoted", "withdrawn"]
    by: str | None
    at: float
    reason: str | None
    mark: str | None


class Rollout(State):
    """What has become of one agent's versions in one tenant. The latest ruling comes last."""

    tenant: str
    agent: str
    rulings: dict[str, Ruling] = field(default_factory=dict)
    review_at: float | None = None

    def due_at(self) -> float | None:
        return self.review_at

    def promoted(self, agent: Agent) -> list[str]:
        """The versions that have served every new run, in turn. The last still does."""
        return [BASE, *(name for name, ruling in self.in_force(agent).items() if ruling.status == "promoted")]

    def incumbent(self, agent: Agent, candidate: str) -> str:
        return [name for name in self.promoted(agent) if name != candidate][-1]

    def on_trial(self, agent: Agent) -> str | None:
        return agent.canary.candidate if agent.canary and agent.canary.candidate not in self.in_force(agent) else None

    def in_force(self, agent: Agent) -> dict[str, Ruling]:
        """A candidate with other settings than those that were judged has to stand its own trial."""
        candidate = agent.canary and agent.canary.candidate
        return {
            name: ruling
            for name, ruling in self.rulings.items()
            if name in agent.versions and (name != candidate or ruling.mark == mark_of(agent, name))
        }


def mark_of(agent: Agent, version: str | None) -> str | None:
    return agent.versions[version].mark if version in agent.versions else None


def rollout_id(tenant: str, agent: str) -> str:
    return f"{tenant} {agent}"


def rollout_of(step: Step, tenant: str, agent: str) -> Rollout:
    """Pass it to `step.add` to have changes saved."""
    id = rollout_id(tenant, agent)
    return step.get(Rollout, id) or Rollout(id, tenant, agent)


def choose(step: Step, agent: Agent, start: Start, run_id: str) -> str | None:
    """A conversation keeps its version for as long as the config has it. A direct call asks no model, and has none."""
    if start.call or not agent.versions:
        return None
    if start.earlier:
        return start.earlier.version if start.earlier.version in agent.versions else BASE
    # A sub-agent is started anew for each task, and draws the same lot throughout the conversation above it.
    top = step.get(StoredRun, start.parent.ancestors[0].run_id) if start.parent else None
    lot = int(digest(start.agent, (top.conversation or top.id) if top else run_id)[:8], 16) / 16**8
    rollout = rollout_of(step, start.caller.tenant, start.agent)
    if agent.canary and lot < agent.canary.share and (candidate := rollout.on_trial(agent)):
        return candidate
    return rollout.promoted(agent)[-1]
