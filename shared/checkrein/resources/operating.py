"""What operators look after: spending, unknown outcomes, dead letters, stops and canaries."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from checkrein.resources.runs import Usage


class UsageTotal(Struct):
    """What the runs of one agent, principal or tenant have spent."""

    name: str
    runs: int
    usage: Usage


class UnknownCall(Struct):
    """A call that may or may not have taken effect. It can be resolved as `not_done` once `deadline` has passed."""

    id: str
    run_id: str
    tool: str
    arguments: dict[str, Any]
    idempotency_key: str
    sent_at: datetime
    deadline: datetime
    error: str


class DeadLetter(Struct):
    """A Kafka record that was refused. Bytes that are not UTF-8 are shown as escapes."""

    id: str
    tenant: str
    service: str
    topic: str
    partition: int
    offset: int
    reason: str
    time: datetime
    status: Literal["dead", "redriven"] = "dead"
    headers: dict[str, str] | None = None
    value: str | None = None


class Stop(Struct):
    """A kill switch that is on. `target` is `all`, `tool:NAME` or `agent:NAME`."""

    target: str
    by: str
    since: datetime
    comment: str | None


class VersionFigures(Struct):
    """Over a version's latest `runs`, 1,000 at most, that have ended or need attention.

    `failures`, `refusals` and `rejections` count the runs that had any. `cost` is a run's mean. `latency` is the 95th
    percentile of a run's working time, in seconds.
    """

    version: str
    runs: int
    failures: int
    refusals: int
    rejections: int
    cost: float
    median_latency: float
    latency: float


class Canary(Struct):
    """An agent's candidate in the caller's tenant, beside the version that serves the other runs.

    `share` is the fraction of new runs that it gets now. `withdraw_above` is keyed like the figures, with fractions for
    the three counts. A candidate that was withdrawn automatically has no `decided_by`.
    """

    agent: str
    status: Literal["trying", "promoted", "withdrawn"]
    share: float
    candidate: VersionFigures
    incumbent: VersionFigures
    min_runs: int | None
    withdraw_above: dict[str, float]
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None


class BulkResult(Struct):
    """`runs` are the first of those `matched`. Pass `through` along, to act on no run newer than the preview."""

    matched: int
    changed: int
    runs: list[str]
    through: str | None
    more: bool
