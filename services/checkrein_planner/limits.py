"""What a run may spend: its own limits, and the budgets that it shares with others.

Its limits are the stricter of its agent's, then and now, unless an operator has granted others.
"""

from collections.abc import Iterator
from decimal import Decimal

from checkrein.config.brakes import Budget
from checkrein.config.schema import Agent, Config
from checkrein.resources import Reason, Usage
from checkrein.shell.meters import Meter
from checkrein.shell.step import Step
from checkrein.values import digest
from checkrein_planner.state import Standing, StoredRun

_REASONS: dict[str, Reason] = {
    "rounds": "round_limit",
    "tokens": "token_limit",
    "time": "time_limit",
    "cost": "cost_limit",
    "calls": "call_limit",
    "repeats": "repeating",
    "failures": "tool_failing",
}
_LOOPS = {
    "repeats": "The model has made the same call, with the same result, {limit} times.",
    "failures": "One tool has failed or been refused in {limit} turns running.",
}


def limit(run: StoredRun, agent: Agent, name: str) -> float:
    if granted := run.granted.get(name):
        return granted
    then, now = run.limits[name], getattr(agent.limits, name)
    return then if then < now else float(now)


def obstacle(config: Config, step: Step, run: StoredRun, agent: Agent) -> Standing | None:
    """What forbids the next move, which is to propose the unsent calls or else to ask the model."""
    for name in _exhausted(run, agent):
        cause = _LOOPS.get(name, "The run has reached its limit on {name} ({limit}).")
        cause = cause.format(name=name, limit=f"{limit(run, agent, name):.10g}")
        return Standing("needs_attention", _REASONS[name], f"{cause} Resume the run, or cancel it.")
    for budget, name, meter in () if run.over_budget else _meters(config, step, run):
        if _forbids(run, name, float(meter.tally.total(step.now)), budget.limits()[name]):
            allowance = f"{budget.limits()[name]:.10g} in {budget.window:.10g} s"
            cause = f"The {budget.per}'s budget for {name} ({allowance}) is used up."
            return Standing("needs_attention", "budget", f"{cause} Resuming lets this run go beyond it.")
    return None


def spend(config: Config, step: Step, run: StoredRun, spent: Usage) -> None:
    usage = run.usage
    usage.calls += spent.calls
    usage.tokens += spent.tokens
    usage.seconds += spent.seconds
    usage.cost = round(usage.cost + spent.cost, 9)
    # A round is a reply to the run, but counts against a budget from the asking, so that racing runs cannot overshoot.
    if config.budgets:
        amounts = _by_name(spent)
        for budget, name, meter in {
            meter.id: (budget, name, meter) for budget, name, meter in _meters(config, step, run)
        }.values():
            if amounts[name]:
                meter.tally.add(Decimal(str(amounts[name])), at=step.now, window=budget.window)


def renew(run: StoredRun, agent: Agent) -> None:
    """Grant the agent's allowance once more, for each limit that has run out."""
    spent = _by_name(run.usage)
    run.granted |= {name: spent[name] + getattr(agent.limits, name) for name in _exhausted(run, agent) if name in spent}


def _exhausted(run: StoredRun, agent: Agent) -> list[str]:
    spent = _by_name(run.usage)
    spent["repeats"], spent["failures"] = (
        max(run.repeats.values(), default=0),
        max(run.tool_failures.values(), default=0),
    )
    return [name for name, amount in spent.items() if _forbids(run, name, amount, limit(run, agent, name))]


def _forbids(run: StoredRun, name: str, spent: float, allowed: float) -> bool:
    if run.mandate.direct and name == "time":
        return spent >= allowed
    if run.unsent:
        return name == "calls" and spent + len(run.unsent) > allowed
    return name != "calls" and spent >= allowed


def _by_name(usage: Usage) -> dict[str, float]:
    return {
        "rounds": usage.rounds,
        "tokens": usage.tokens,
        "time": usage.seconds,
        "cost": usage.cost,
        "calls": usage.calls,
    }


def _meters(config: Config, step: Step, run: StoredRun) -> Iterator[tuple[Budget, str, Meter]]:
    subject = run.subject
    for budget in config.budgets:
        owner = {"tenant": subject.tenant, "agent": subject.agent, "principal": subject.requester}[budget.per]
        for name in budget.limits() if budget.name in (None, owner) else ():
            id = digest(subject.tenant, budget.per, owner, budget.window, name)
            yield budget, name, step.get(Meter, id) or step.add(Meter(id))
