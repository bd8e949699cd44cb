"""A run's limits: the stricter of its agent's, then and now, unless an operator has granted others."""

from checkrein.config.schema import Agent
from checkrein.resources import Reason
from checkrein_planner.state import Standing, StoredRun

_REASONS: dict[str, Reason] = {
    "rounds": "round_limit",
    "tokens": "token_limit",
    "time": "time_limit",
    "calls": "call_limit",
}


def limit(run: StoredRun, agent: Agent, name: str) -> float:
    return run.granted.get(name) or min(run.limits[name], float(getattr(agent.limits, name)))


def exhausted(run: StoredRun, agent: Agent) -> list[str]:
    """The limits that forbid the next move, which is to propose the unsent calls or else to ask the model."""
    if run.unsent:
        return ["calls"] if _spent(run)["calls"] + len(run.unsent) > limit(run, agent, "calls") else []
    return [name for name, spent in _spent(run).items() if name != "calls" and spent >= limit(run, agent, name)]


def at_limit(run: StoredRun, agent: Agent, name: str) -> Standing:
    detail = f"The run has reached its limit on {name} ({limit(run, agent, name):.10g}). Resume it, or cancel it."
    return Standing("needs_attention", _REASONS[name], detail)


def renewed(run: StoredRun, agent: Agent) -> dict[str, float]:
    """The agent's allowance once more, for each limit that has run out."""
    return {name: _spent(run)[name] + getattr(agent.limits, name) for name in exhausted(run, agent)}


def _spent(run: StoredRun) -> dict[str, float]:
    return {"rounds": run.usage.rounds, "tokens": run.usage.tokens, "time": run.usage.seconds, "calls": run.usage.calls}
