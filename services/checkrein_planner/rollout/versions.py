"""Which version of its agent a run gets. Starting a run only reads the rulings, so replicas share no hot row."""

from typing import Literal

from msgspec import Struct, field

from checkrein.config.schema import Agent
from checkrein.config.versions import BASE
from checkrein.shell.state import State
from checkrein.shell.step import Step
from checkrein.values import digest
from checkrein_planner.messages import Start


class Ruling(Struct, frozen=True):
    """Without `by`, the platform made it."""

    status: Literal["promoted", "withdrawn"]
    by: str | None
    at: float
    reason: str | None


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
        promoted = (name for name, ruling in self.rulings.items() if ruling.status == "promoted")
        return [BASE, *(name for name in promoted if name in agent.versions)]

    def on_trial(self, agent: Agent) -> str | None:
        return agent.canary.candidate if agent.canary and agent.canary.candidate not in self.rulings else None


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
    rollout, lot = rollout_of(step, start.caller.tenant, start.agent), int(digest(run_id)[:8], 16) / 16**8
    if agent.canary and lot < agent.canary.share and (candidate := rollout.on_trial(agent)):
        return candidate
    return rollout.promoted(agent)[-1]
