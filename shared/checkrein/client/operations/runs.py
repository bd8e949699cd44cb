"""What a requester does: start runs, follow and answer them, and look after what agents remember."""

import math
import time
from collections.abc import Mapping
from typing import Any, Literal

from checkrein.client.wire import Operation, Request, ask
from checkrein.resources import (
    DirectCall,
    Note,
    Page,
    Reason,
    Run,
    RunStatus,
    Toolset,
)

# Under the idle limit of common proxies, and under the 60 seconds that the server holds a request at most.
_HOLD_SECONDS = 25.0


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
    return ask(Request(Run, "POST", "/v1/runs", query={"wait": wait, "until": until}, body=body, headers=headers))


def get_tools(agent: str | None = None) -> Operation[Toolset]:
    """List the tools that you may call directly. `agent` may be left out if only one takes direct calls."""
    return ask(Request(Toolset, "GET", "/v1/tools", query={"agent": agent}))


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
    return ask(Request(DirectCall, "POST", "/v1/calls", query=query, body=body, headers=headers))


def get_run(run_id: str, *, wait: float | None = None, until: Literal["final"] | None = None) -> Operation[Run]:
    """Read a run. The server holds the request for `wait` seconds, 60 at most, while the run is at work."""
    return ask(Request(Run, "GET", "/v1/runs/{id}", run_id, {"wait": wait, "until": until}))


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
    return ask(Request(Page[Run], "GET", "/v1/runs", query=query | {"requester": requester, "q": q}))


def answer(run_id: str, text: str, *, question_id: str | None = None) -> Operation[Run]:
    """Answer the question that your run waits on. With `question_id`, no other question can get this answer."""
    return ask(Request(Run, "POST", "/v1/runs/{id}/answer", run_id, body={"text": text, "question_id": question_id}))


def cancel(run_id: str) -> Operation[Run]:
    """Ask a run to stop. It is `cancelled` once none of its calls is running or unknown."""
    return ask(Request(Run, "POST", "/v1/runs/{id}/cancel", run_id))


def list_memories(
    *, agent: str | None = None, user: str | None = None, limit: int | None = None, after: str | None = None
) -> Operation[Page[Note]]:
    """List what agents remember. A requester sees the notes that their own runs wrote."""
    query = {"agent": agent, "user": user, "limit": limit, "after": after}
    return ask(Request(Page[Note], "GET", "/v1/memories", query=query))


def forget(note_id: str) -> Operation[Note]:
    """Delete a note, and return what it was."""
    return ask(Request(Note, "DELETE", "/v1/memories/{id}", note_id))
