"""Everything a client can do, written once. An operation yields requests and is sent their answers."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any, BinaryIO, Literal, ParamSpec, TypedDict, Unpack

from checkrein.client.wire import Answer, Operation, Request
from checkrein.resources import (
    Approval,
    ApprovalStatus,
    AuditRecord,
    BulkResult,
    Canary,
    Checkpoint,
    DeadLetter,
    Decision,
    DirectCall,
    Effect,
    Item,
    Note,
    Page,
    Reason,
    Run,
    RunStatus,
    Stop,
    Toolset,
    UnknownCall,
    UsageTotal,
    Verdict,
)
from checkrein.resources.oversight import AgentProfile, BreakerState, Identity, Period, ToolPolicy, UndoStep
from checkrein.resources.privacy import Pseudonym, SubjectErasure

# Under the idle limit of common proxies, and under the 60 seconds that the server holds a request at most.
_HOLD_SECONDS = 25.0

Given = ParamSpec("Given")


class RecordFilter(TypedDict, total=False):
    """`since` is included and `until` is not. A time without a zone is in UTC."""

    trace_id: str | None
    run_id: str | None
    principal: str | None
    tool: str | None
    verdict: Verdict | None
    type: str | None
    pseudonym: str | None
    since: datetime | str | None
    until: datetime | str | None


def start(
    agent: str,
    input: str,
    *,
    context: Mapping[str, Any] | None = None,
    continues: str | None = None,
    idempotency_key: str | None = None,
    traceparent: str | None = None,
    wait: float | None = None,
    until: Literal["final"] | None = None,
    stream: bool = False,
) -> Operation[Run]:
    """Start a run, which is durable once this returns. The same `idempotency_key` again gives the same run.

    With `continues`, the model sees that run's conversation too.
    With `stream`, its events carry the model's text as it is written.
    """
    body = {
        "agent": agent,
        "input": input,
        "context": None if context is None else dict(context),
        "continues": continues,
        "stream": stream or None,
    }
    headers = {"Idempotency-Key": idempotency_key, "traceparent": traceparent}
    return _ask(Request(Run, "POST", "/v1/runs", query={"wait": wait, "until": until}, body=body, headers=headers))


def get_tools(agent: str | None = None) -> Operation[Toolset]:
    """List the tools that you may call directly. `agent` may be left out if only one takes direct calls."""
    return _ask(Request(Toolset, "GET", "/v1/tools", query={"agent": agent}))


def call_tool(
    tool: str,
    arguments: dict[str, Any] | None = None,
    *,
    agent: str | None = None,
    context: Mapping[str, Any] | None = None,
    idempotency_key: str | None = None,
    traceparent: str | None = None,
    wait: float | None = None,
    until: Literal["final"] | None = None,
) -> Operation[DirectCall]:
    """Start a run that is this one call. It passes the gate like any other, and its result is the run's output."""
    body = {"agent": agent, "tool": tool, "arguments": arguments, "context": None if context is None else dict(context)}
    query, headers = {"wait": wait, "until": until}, {"Idempotency-Key": idempotency_key, "traceparent": traceparent}
    return _ask(Request(DirectCall, "POST", "/v1/calls", query=query, body=body, headers=headers))


def get_run(run_id: str, *, wait: float | None = None, until: Literal["final"] | None = None) -> Operation[Run]:
    """Read a run. The server holds the request for `wait` seconds, 60 at most, while the run is at work."""
    return _ask(Request(Run, "GET", "/v1/runs/{id}", run_id, {"wait": wait, "until": until}))


def wait(run_id: str, *, until: Literal["final"] | None = "final", timeout: float = math.inf) -> Operation[Run]:
    """Wait until a run has ended or needs attention; with `until=None`, also until it is `waiting`.

    After `timeout` seconds this returns the run as it stands, so look at its status.
    """
    busy = ("queued", "running", "waiting") if until else ("queued", "running")
    deadline = time.monotonic() + timeout
    while True:
        seconds = max(0.0, min(deadline - time.monotonic(), _HOLD_SECONDS))
        run = yield from get_run(run_id, wait=round(seconds, 3), until=until)
        if run.status not in busy or time.monotonic() >= deadline:
            return run


def list_runs(
    *,
    status: RunStatus | None = None,
    reason: Reason | None = None,
    agent: str | None = None,
    cause_id: str | None = None,
    requester: str | None = None,
    q: str | None = None,
    limit: int | None = None,
    after: str | None = None,
) -> Operation[Page[Run]]:
    """List runs, newest first. Each word of `q` must be in a run's requester, cause or the start of its input."""
    query = {"status": status, "reason": reason, "agent": agent, "cause_id": cause_id, "limit": limit, "after": after}
    return _ask(Request(Page[Run], "GET", "/v1/runs", query=query | {"requester": requester, "q": q}))


def answer(run_id: str, text: str, *, question_id: str | None = None) -> Operation[Run]:
    """Answer the question that your run waits on. With `question_id`, no other question can get this answer."""
    return _ask(Request(Run, "POST", "/v1/runs/{id}/answer", run_id, body={"text": text, "question_id": question_id}))


def list_memories(
    *, agent: str | None = None, user: str | None = None, limit: int | None = None, after: str | None = None
) -> Operation[Page[Note]]:
    """List what agents remember. A requester sees the notes that their own runs wrote."""
    query = {"agent": agent, "user": user, "limit": limit, "after": after}
    return _ask(Request(Page[Note], "GET", "/v1/memories", query=query))


def forget(note_id: str) -> Operation[Note]:
    """Delete a note, and return what it was."""
    return _ask(Request(Note, "DELETE", "/v1/memories/{id}", note_id))


def cancel(run_id: str) -> Operation[Run]:
    """Ask a run to stop. It is `cancelled` once none of its calls is running or unknown."""
    return _ask(Request(Run, "POST", "/v1/runs/{id}/cancel", run_id))


def rollback(run_id: str) -> Operation[Run]:
    """Ask for a run's effects to be undone, last first."""
    return _ask(Request(Run, "POST", "/v1/runs/{id}/rollback", run_id))


def preview_rollback(run_id: str) -> Operation[Page[UndoStep]]:
    """List a run's effects in the order in which a rollback would meet them, each with its undo if it has one."""
    return _ask(Request(Page[UndoStep], "GET", "/v1/runs/{id}/rollback", run_id))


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
    return _ask(Request(Run, "POST", "/v1/runs/{id}/resume", run_id, body={"limits": given or None}))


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
    return _ask(Request(BulkResult, "POST", "/v1/runs/bulk", body={**body, **more}))


def usage(
    *, by: Literal["agent", "principal", "tenant"] = "agent", since: float | str = "24h"
) -> Operation[Page[UsageTotal]]:
    """Add up what has been spent by the runs that started within `since`."""
    return _ask(Request(Page[UsageTotal], "GET", "/v1/usage", query={"by": by, "since": since}))


def trend_of_runs(*, step: float | str = "1h", count: int = 24) -> Operation[Page[Period]]:
    """For each period, how many of the runs that started in it have each status, and their `tokens` and `cost`."""
    return _ask(Request(Page[Period], "GET", "/v1/trends/runs", query={"step": step, "count": count}))


def trend_of_refusals(*, step: float | str = "1h", count: int = 24) -> Operation[Page[Period]]:
    """For each period, how many calls were `refused` in the runs that started in it."""
    return _ask(Request(Page[Period], "GET", "/v1/trends/refusals", query={"step": step, "count": count}))


def trend_of_approvals(*, step: float | str = "1h", count: int = 24) -> Operation[Page[Period]]:
    """For each period, how many of its approvals were `decided`, and the `seconds` that those waited."""
    return _ask(Request(Page[Period], "GET", "/v1/trends/approvals", query={"step": step, "count": count}))


def me() -> Operation[Identity]:
    """Say who your token stands for."""
    return _ask(Request(Identity, "GET", "/v1/me"))


def agents() -> Operation[Page[AgentProfile]]:
    """List the agents, with their tools and limits."""
    return _ask(Request(Page[AgentProfile], "GET", "/v1/agents"))


def policies() -> Operation[Page[ToolPolicy]]:
    """List the tools, with what the gate asks of their calls."""
    return _ask(Request(Page[ToolPolicy], "GET", "/v1/policies"))


def tool_breakers() -> Operation[Page[BreakerState]]:
    """List the tools whose latest attempts got no answer."""
    return _ask(Request(Page[BreakerState], "GET", "/v1/breakers/tools"))


def close_tool_breaker(name: str) -> Operation[Page[BreakerState]]:
    """Let the runs that a tool's breaker holds try again now."""
    return _ask(Request(Page[BreakerState], "DELETE", "/v1/breakers/tools/{id}", name))


def model_breakers() -> Operation[Page[BreakerState]]:
    """List the models whose latest attempts got no answer."""
    return _ask(Request(Page[BreakerState], "GET", "/v1/breakers/models"))


def close_model_breaker(name: str) -> Operation[Page[BreakerState]]:
    """Let the runs that a model's breaker holds try again now."""
    return _ask(Request(Page[BreakerState], "DELETE", "/v1/breakers/models/{id}", name))


def stops() -> Operation[Page[Stop]]:
    """List the stops that are on."""
    return _ask(Request(Page[Stop], "GET", "/v1/stops"))


def stop(target: str, *, comment: str | None = None) -> Operation[Page[Stop]]:
    """Hold the calls of `all`, `tool:NAME` or `agent:NAME`. Once this returns, no further attempt starts."""
    return _ask(Request(Page[Stop], "PUT", "/v1/stops/{id}", target, body={"comment": comment}))


def lift_stop(target: str) -> Operation[Page[Stop]]:
    """Let the calls that a stop has held go on."""
    return _ask(Request(Page[Stop], "DELETE", "/v1/stops/{id}", target))


def canaries() -> Operation[Page[Canary]]:
    """Compare each agent's candidate with the version that serves its other runs."""
    return _ask(Request(Page[Canary], "GET", "/v1/canaries"))


def promote(agent: str, *, version: str | None = None, comment: str | None = None) -> Operation[Canary]:
    """Give an agent's candidate all of this tenant's new runs. `version` makes sure which candidate that is."""
    body = {"version": version, "comment": comment}
    return _ask(Request(Canary, "POST", "/v1/canaries/{id}/promote", agent, body=body))


def withdraw(agent: str, *, version: str | None = None, comment: str | None = None) -> Operation[Canary]:
    """Give an agent's candidate none of this tenant's new runs, even if it has been promoted."""
    body = {"version": version, "comment": comment}
    return _ask(Request(Canary, "POST", "/v1/canaries/{id}/withdraw", agent, body=body))


def list_timeline(run_id: str, *, limit: int | None = None, after: str | None = None) -> Operation[Page[AuditRecord]]:
    """List what happened in a run, oldest first. The newest records may take a moment to appear."""
    return _ask(Request(Page[AuditRecord], "GET", "/v1/runs/{id}/timeline", run_id, {"limit": limit, "after": after}))


def list_records(
    *, limit: int | None = None, after: str | None = None, **wanted: Unpack[RecordFilter]
) -> Operation[Page[AuditRecord]]:
    """Search the audit record, newest first. A page may be short, or even empty, and still have a `next`."""
    return _ask(
        Request(Page[AuditRecord], "GET", "/v1/audit/records", query={**wanted, "limit": limit, "after": after})
    )


def export_records(
    file: BinaryIO, *, format: Literal["jsonl", "csv"] = "jsonl", **wanted: Unpack[RecordFilter]
) -> Operation[None]:
    """Write the audit record to a file as it arrives. Only JSON Lines with no filter can be verified."""
    yield Request(AuditRecord, "GET", "/v1/audit/export", query={**wanted, "format": format}, into=file)


def checkpoint() -> Operation[Checkpoint]:
    """Get a signed statement of where the audit record ends now. Keep it, to hold later exports against."""
    return _ask(Request(Checkpoint, "GET", "/v1/audit/chain"))


def list_approvals(
    *,
    status: ApprovalStatus | None = None,
    run_id: str | None = None,
    wait: float | None = None,
    limit: int | None = None,
    after: str | None = None,
) -> Operation[Page[Approval]]:
    """List approvals, oldest first. The server holds the request for `wait` seconds, 60 at most, while it has none."""
    query = {"status": status, "run_id": run_id, "wait": wait, "limit": limit, "after": after}
    return _ask(Request(Page[Approval], "GET", "/v1/approvals", query=query))


def list_inbox(
    *, run_id: str | None = None, limit: int | None = None, after: str | None = None
) -> Operation[Page[Approval]]:
    """List the approvals that wait for your vote, soonest deadline first."""
    return _ask(Request(Page[Approval], "GET", "/v1/inbox", query={"run_id": run_id, "limit": limit, "after": after}))


def get_approval(approval_id: str) -> Operation[Approval]:
    """Read an approval."""
    return _ask(Request(Approval, "GET", "/v1/approvals/{id}", approval_id))


def decide(
    approval_id: str,
    decision: Decision,
    *,
    digest: str,
    comment: str | None = None,
    arguments: dict[str, Any] | None = None,
) -> Operation[Approval]:
    """Approve or reject. `digest` is that of the approval which was looked at, so nothing else can be decided.

    `arguments` edits a review: they replace the call's, whole, and are judged again.
    """
    body = {"decision": decision, "digest": digest, "comment": comment, "arguments": arguments}
    return _ask(Request(Approval, "POST", "/v1/approvals/{id}/decision", approval_id, body=body))


def list_calls(*, limit: int | None = None, after: str | None = None) -> Operation[Page[UnknownCall]]:
    """List the calls that may or may not have taken effect."""
    query = {"status": "unknown", "limit": limit, "after": after}
    return _ask(Request(Page[UnknownCall], "GET", "/v1/calls", query=query))


def resolve(call_id: str, outcome: Literal["done", "not_done"], *, result: Any = None) -> Operation[Effect]:
    """Say whether such a call took effect, and its run goes on. `result` is what the tool would have answered."""
    body = {"outcome": outcome, "result": result}
    return _ask(Request(Effect, "POST", "/v1/calls/{id}/resolution", call_id, body=body))


def list_dead_letters(
    *, status: Literal["dead", "redriven"] | None = None, limit: int | None = None, after: str | None = None
) -> Operation[Page[DeadLetter]]:
    """List the Kafka records that were refused."""
    query = {"status": status, "limit": limit, "after": after}
    return _ask(Request(Page[DeadLetter], "GET", "/v1/dead-letters", query=query))


def get_dead_letter(letter_id: str) -> Operation[DeadLetter]:
    """Read a dead letter with its record's headers and value."""
    return _ask(Request(DeadLetter, "GET", "/v1/dead-letters/{id}", letter_id))


def redrive(letter_id: str) -> Operation[DeadLetter]:
    """Have a dead letter's record read again. It never makes a second run."""
    return _ask(Request(DeadLetter, "POST", "/v1/dead-letters/{id}/redrive", letter_id))


def pseudonym_of(value: str) -> Operation[str]:
    """Get what the masks for a value hold, to search the record by. That it was asked for goes on the record."""
    answer = yield from _ask(Request(Pseudonym, "POST", "/v1/audit/pseudonyms", body={"value": value}))
    return answer.pseudonym


def erase(*values: str, preview: bool = False, max_runs: int | None = None) -> Operation[SubjectErasure]:
    """Start erasing the subject that each of these values stands for. With `preview`, only find what would go."""
    body = {"values": values, "preview": preview, "max_runs": max_runs}
    return _ask(Request(SubjectErasure, "POST", "/v1/erasures", body=body))


def get_erasure(erasure_id: str, *, wait: float | None = None) -> Operation[SubjectErasure]:
    """Read an erasure. The server holds the request for `wait` seconds, 60 at most, while it `is_busy`."""
    return _ask(Request(SubjectErasure, "GET", "/v1/erasures/{id}", erasure_id, {"wait": wait}))


def list_erasures(*, limit: int | None = None, after: str | None = None) -> Operation[Page[SubjectErasure]]:
    """List erasures, newest first."""
    return _ask(Request(Page[SubjectErasure], "GET", "/v1/erasures", query={"limit": limit, "after": after}))


def pages(
    listing: Callable[Given, Operation[Page[Item]]], *args: Given.args, **kwargs: Given.kwargs
) -> Iterator[Operation[list[Item]]]:
    """One operation for each page of a list. Perform each before taking the next."""

    def next_page() -> Operation[list[Item]]:
        page = yield from listing(*args, **kwargs)
        kwargs["after"] = page.next
        return page.items

    yield next_page()
    while kwargs["after"] is not None:
        yield next_page()


def _ask(request: Request[Answer]) -> Operation[Answer]:
    answer: Answer = yield request
    return answer
