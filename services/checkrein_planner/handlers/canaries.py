"""The planner's HTTP handlers for canaries. They show and change the caller's own tenant alone."""

from typing import Any, Literal

from checkrein.api.requests import CanaryRuling
from checkrein.api.routes import Request
from checkrein.config.schema import Config
from checkrein.config.versions import BASE
from checkrein.errors import Refusal
from checkrein.resources import Canary, Page, moment
from checkrein.shell.loop import Shell
from checkrein_planner.rollout.canaries import Ruled
from checkrein_planner.rollout.comparison import Sample, figures
from checkrein_planner.rollout.versions import Rollout, mark_of, rollout_id
from checkrein_planner.tables import ROLLOUTS


async def list_canaries(shell: Shell, config: Config, request: Request[Any, None]) -> Page[Canary]:
    found = [await _canary(shell, config, request.caller.tenant, name) for name in sorted(config.agents)]
    return Page([each for each in found if each])


async def rule(
    shell: Shell, config: Config, status: Literal["promoted", "withdrawn"], request: Request[Any, CanaryRuling]
) -> Canary | None:
    caller, name, body = request.caller, request.id, request.body
    if (canary := await _canary(shell, config, caller.tenant, name)) is None:
        raise Refusal(404, "not_found", f'No agent "{name}" has a candidate. Check the name, or give it a canary.')
    if body.version not in (None, version := canary.candidate.version):
        raise Refusal(409, "other_candidate", f'The candidate is "{version}". Look at its figures, and decide again.')
    mark = mark_of(config.agents[name], version)
    await shell.ask("planner", Ruled(caller, name, status, body.comment, mark, canary.candidate))
    return await _canary(shell, config, caller.tenant, name, version)


async def _canary(shell: Shell, config: Config, tenant: str, name: str, version: str | None = None) -> Canary | None:
    """A promoted version goes on serving after its `canary` has left the config, and so it is still shown."""
    if (agent := config.agents.get(name)) is None or not agent.versions:
        return None
    id, trial = rollout_id(tenant, name), agent.canary
    rollout = await shell.store.get(Rollout, ROLLOUTS, id) or Rollout(id, tenant, name)
    promoted = rollout.promoted(agent)
    if (version := version or (trial.candidate if trial else promoted[-1])) == BASE:
        return None
    ruling, incumbent = rollout.in_force(agent).get(version), rollout.incumbent(agent, version)
    return Canary(
        agent=name,
        status=ruling.status if ruling else "trying",
        share=trial.share if trial and not ruling else float(version == promoted[-1]),
        candidate=await figures(shell.store, Sample.of(rollout, agent, version, incumbent)),
        incumbent=await figures(shell.store, Sample.of(rollout, agent, incumbent, version)),
        min_runs=trial.min_runs if trial else None,
        withdraw_above=trial.withdraw_above.model_dump(exclude_none=True) if trial else {},
        decided_by=ruling.by if ruling else None,
        decided_at=moment(ruling.at) if ruling else None,
        reason=ruling.reason if ruling else None,
    )
