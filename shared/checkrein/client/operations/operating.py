"""What an operator does: mend runs, hold and release work, and rule on canaries."""

from collections.abc import Mapping
from typing import Any, Literal

from checkrein.client.wire import Operation, Request, ask
from checkrein.resources import (
    BreakerState,
    BulkResult,
    Canary,
    DeadLetter,
    Effect,
    Page,
    Reason,
    Run,
    RunStatus,
    Stop,
    UndoStep,
    UnknownCall,
)


def rollback(run_id: str) -> Operation[Run]:
    """Ask for a run's effects to be undone, last first."""
    return ask(Request(Run, "POST", "/v1/runs/{id}/rollback", run_id))


def preview_rollback(run_id: str) -> Operation[Page[UndoStep]]:
    """List a run's effects in the order in which a rollback would meet them, each with its undo if it has one."""
    return ask(Request(Page[UndoStep], "GET", "/v1/runs/{id}/rollback", run_id))


def resume(
    run_id: str,
    *,
    rounds: int | None = None,
    tokens: int | None = None,
    calls: int | None = None,
    time: float | str | None = None,
    cost: float | None = None,
) -> Operation[Run]:
    """Let a run that needs attention go on, under any new limits. `time` is seconds, or a text such as "30m"."""
    limits = {"rounds": rounds, "tokens": tokens, "calls": calls, "time": time, "cost": cost}
    given = {name: limit for name, limit in limits.items() if limit is not None}
    return ask(Request(Run, "POST", "/v1/runs/{id}/resume", run_id, body={"limits": given or None}))


def steer_runs(
    action: Literal["cancel", "resume"],
    *,
    status: RunStatus | None = None,
    reason: Reason | None = None,
    agent: str | None = None,
    requester: str | None = None,
    limits: Mapping[str, float | str] | None = None,
    through: str | None = None,
    preview: bool = True,
) -> Operation[BulkResult]:
    """Cancel or resume up to 10,000 runs that match, oldest first. Nothing changes unless `preview` is false."""
    body = {"action": action, "status": status, "reason": reason, "agent": agent, "requester": requester}
    more = {"limits": dict(limits) if limits else None, "through": through, "preview": preview}
    return ask(Request(BulkResult, "POST", "/v1/runs/bulk", body={**body, **more}))


def list_calls(*, limit: int | None = None, after: str | None = None) -> Operation[Page[UnknownCall]]:
    """List the calls that may or may not have taken effect."""
    query = {"status": "unknown", "limit": limit, "after": after}
    return ask(Request(Page[UnknownCall], "GET", "/v1/calls", query=query))


def resolve(call_id: str, outcome: Literal["done", "not_done"], *, result: Any = None) -> Operation[Effect]:
    """Say whether such a call took effect, and its run goes on. `result` is what the tool would have answered."""
    body = {"outcome": outcome, "result": result}
    return ask(Request(Effect, "POST", "/v1/calls/{id}/resolution", call_id, body=body))


def list_dead_letters(
    *, status: Literal["dead", "redriven"] | None = None, limit: int | None = None, after: str | None = None
) -> Operation[Page[DeadLetter]]:
    """List the Kafka records that were refused."""
    query = {"status": status, "limit": limit, "after": after}
    return ask(Request(Page[DeadLetter], "GET", "/v1/dead-letters", query=query))


def get_dead_letter(letter_id: str) -> Operation[DeadLetter]:
    """Read a dead letter with its record's headers and value."""
    return ask(Request(DeadLetter, "GET", "/v1/dead-letters/{id}", letter_id))


def redrive(letter_id: str) -> Operation[DeadLetter]:
    """Have a dead letter's record read again. It never makes a second run."""
    return ask(Request(DeadLetter, "POST", "/v1/dead-letters/{id}/redrive", letter_id))


def tool_breakers() -> Operation[Page[BreakerState]]:
    """List the tools whose latest attempts got no answer."""
    return ask(Request(Page[BreakerState], "GET", "/v1/breakers/tools"))


def close_tool_breaker(name: str) -> Operation[Page[BreakerState]]:
    """Let the runs that a tool's breaker holds try again now."""
    return ask(Request(Page[BreakerState], "DELETE", "/v1/breakers/tools/{id}", name))


def model_breakers() -> Operation[Page[BreakerState]]:
    """List the models whose latest attempts got no answer."""
    return ask(Request(Page[BreakerState], "GET", "/v1/breakers/models"))


def close_model_breaker(name: str) -> Operation[Page[BreakerState]]:
    """Let the runs that a model's breaker holds try again now."""
    return ask(Request(Page[BreakerState], "DELETE", "/v1/breakers/models/{id}", name))


def stops() -> Operation[Page[Stop]]:
    """List the stops that are on."""
    return ask(Request(Page[Stop], "GET", "/v1/stops"))


def stop(target: str, *, comment: str | None = None) -> Operation[Page[Stop]]:
    """Hold the calls of `all`, `tool:NAME` or `agent:NAME`. Once this returns, no further attempt starts."""
    return ask(Request(Page[Stop], "PUT", "/v1/stops/{id}", target, body={"comment": comment}))


def lift_stop(target: str) -> Operation[Page[Stop]]:
    """Let the calls that a stop has held go on."""
    return ask(Request(Page[Stop], "DELETE", "/v1/stops/{id}", target))


def canaries() -> Operation[Page[Canary]]:
    """Compare each agent's candidate with the version that serves its other runs."""
    return ask(Request(Page[Canary], "GET", "/v1/canaries"))


def promote(agent: str, *, version: str | None = None, comment: str | None = None) -> Operation[Canary]:
    """Give an agent's candidate all of this tenant's new runs. `version` makes sure which candidate that is."""
    body = {"version": version, "comment": comment}
    return ask(Request(Canary, "POST", "/v1/canaries/{id}/promote", agent, body=body))


def withdraw(agent: str, *, version: str | None = None, comment: str | None = None) -> Operation[Canary]:
    """Give an agent's candidate none of this tenant's new runs, even if it has been promoted."""
    body = {"version": version, "comment": comment}
    return ask(Request(Canary, "POST", "/v1/canaries/{id}/withdraw", agent, body=body))
