"""What callers see of the platform as a whole: who they are to it, its agents, policy, breakers and figures."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from checkrein.resources.approvals import Level
from checkrein.resources.runs import Outcome


class Identity(Struct):
    """Who a token stands for."""

    name: str
    tenant: str
    roles: list[str]


class AgentProfile(Struct):
    """An agent, with those of its tools that the caller may see. One with no `model` takes only direct calls."""

    name: str
    model: str | None
    direct: bool
    tools: list[str]
    limits: dict[str, float]


class PolicyRule(Struct):
    """A rule as the config states it. `name` is how approvals and records refer to it."""

    name: str
    when: str
    then: str
    reason: str | None
    approvers: list[str]
    quorum: int


class ToolPolicy(Struct):
    """What the gate asks of a tool's calls. It never holds an address or a credential."""

    name: str
    description: str
    effect: str
    level: Level
    approvers: list[str]
    quorum: int
    roles: list[str]
    rules: list[PolicyRule]
    caps: list[dict[str, Any]]
    once_per: list[str]
    undo: str | None
    probe: str | None
    agent: str | None
    untrusted: bool


class BreakerState(Struct):
    """A tool or model whose latest attempts got no answer. While it is `open`, `held` runs wait for it."""

    name: str
    open: bool
    failures: int
    held: int


class UndoStep(Struct):
    """An effect that a rollback would meet. `undo` is the tool that reverses it, if any, and `level` that tool's."""

    call_id: str
    tool: str
    arguments: dict[str, Any]
    outcome: Outcome
    undo: str | None
    level: Level | None


class Period(Struct):
    """The figures of one stretch of time. A figure that is left out is zero."""

    start: datetime
    figures: dict[str, float]
