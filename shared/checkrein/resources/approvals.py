"""A call that waits for people, and their votes."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

ApprovalStatus = Literal["pending", "approved", "rejected", "expired", "withdrawn", "superseded"]
Decision = Literal["approve", "reject"]
Level = Literal["none", "confirm", "review", "strict"]


class Vote(Struct):
    """One person's decision. `system` names the approval system that carried it, if one did."""

    approver: str
    decision: Decision
    comment: str | None
    system: str | None
    time: datetime


class Panel(Struct, frozen=True):
    """`quorum` different approvers, each with one of `roles`. With no roles, any approver counts."""

    roles: tuple[str, ...]
    quorum: int


class Approval(Struct):
    """A call that waits for people. A decision quotes `digest`, which stands for this call and these arguments.

    `reason`, `rules` and `facts` come from the platform, and `task` and `context` from the requester. `model_says` is
    the model's own claim, which nothing has checked. `untrusted` names what the model has read that may have
    steered it. `parameters` is the schema for an edit, if one is allowed.
    """

    id: str
    tenant: str
    run_id: str
    trace_id: str
    tool: str
    arguments: dict[str, Any]
    digest: str
    level: Level
    status: ApprovalStatus
    requester: str
    reason: str
    quorum: int
    votes: list[Vote]
    expires_at: datetime
    approvers: list[Panel]
    escalated_to: list[str]
    rules: list[str]
    facts: dict[str, Any]
    task: str
    context: dict[str, Any]
    model_says: str
    untrusted: list[str]
    parameters: dict[str, Any] | None
    revision: int
    replaces: str | None
    summary: str | None = None
    """The call in plain words, from the tool's `summary`."""
    bound: list[str] = []
    """The arguments that an edit must leave as they are."""
