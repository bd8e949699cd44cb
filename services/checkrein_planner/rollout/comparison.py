"""How a version's latest runs have gone. The figures come from the runs' own rows, so nothing else keeps count."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sqlalchemy import select

from checkrein.config.schema import Agent
from checkrein.config.versions import COMPARED_RUNS, Trial
from checkrein.resources import FINAL_STATUSES, Reason, VersionFigures
from checkrein.shell.store import Store
from checkrein_planner.lifecycle.loops import code_of
from checkrein_planner.rollout.versions import Rollout, mark_of
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import RUNS

AT_REST = (*sorted(FINAL_STATUSES), "needs_attention")

_REFUSALS = {"denied", "unknown_tool", "invalid_arguments", "cap_reached", "tool_closed", "already_done"}
_NOT_ITS_FAULT: set[Reason] = {"budget", "unknown_outcome", "resolution_contradicted", "undo_failed", "undo_missing"}


def note_results(run: StoredRun, results: Iterable[str]) -> None:
    for code in map(code_of, results):
        run.refusals += code in _REFUSALS
        run.rejections += code == "rejected"


@dataclass(frozen=True)
class Sample:
    """The runs that speak for one version, with its present settings."""

    tenant: str
    agent: str
    version: str
    mark: str | None
    has_own_model: bool
    """If not, an outage of its model says nothing of it, and the runs that it stopped are left out."""

    @classmethod
    def of(cls, rollout: Rollout, agent: Agent, version: str, rival: str) -> Self:
        has_own_model = agent.at(version).model != agent.at(rival).model
        return cls(rollout.tenant, rollout.agent, version, mark_of(agent, version), has_own_model)


async def figures(store: Store, sample: Sample) -> VersionFigures:
    column, version = RUNS.c, sample.version
    statement = select(*column["status", "reason", "refusals", "rejections", "cost", "seconds"])
    statement = statement.filter_by(tenant=sample.tenant, agent=sample.agent, version=version, version_mark=sample.mark)
    statement = statement.where(column.status.in_(AT_REST))
    if not sample.has_own_model:
        statement = statement.where(column.reason.is_distinct_from("model_unavailable"))
    runs = await store.rows(statement.order_by(column.id.desc()).limit(COMPARED_RUNS))
    seconds = sorted(run.seconds for run in runs) or [0.0]
    return VersionFigures(
        version=version,
        runs=len(runs),
        failures=sum(run.status in ("failed", "needs_attention") and run.reason not in _NOT_ITS_FAULT for run in runs),
        refusals=sum(run.refusals > 0 for run in runs),
        rejections=sum(run.rejections > 0 for run in runs),
        cost=round(sum(run.cost for run in runs) / max(1, len(runs)), 9),
        median_latency=round(seconds[math.ceil(len(seconds) * 0.5) - 1], 4),
        latency=round(seconds[math.ceil(len(seconds) * 0.95) - 1], 4),
    )


def crossed(trial: Trial, seen: VersionFigures) -> str | None:
    """Which threshold these figures are above, once there are runs enough to say."""
    if seen.runs < trial.min_runs:
        return None
    for name, most in trial.withdraw_above:
        value, is_share = getattr(seen, name), name not in ("cost", "latency")
        if most is not None and is_share and value / seen.runs > most:
            return f"{name} in {value:,} of {seen.runs:,} runs is above {most * 100:g}%"
        if most is not None and not is_share and value > most:
            return f"{name} of {value:g} over {seen.runs:,} runs is above {most:g}"
    return None
