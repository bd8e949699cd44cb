"""What the executor's own routes and tools tell its state machine, and the work that it asks for."""

from copy import deepcopy
from typing import Any, Literal

from msgspec import Struct

from checkrein.api.routes import Caller
from checkrein.context import ToolContext
from checkrein.messages import Message, Subject
from checkrein.traces import traceparent

Purpose = Literal["model", "undo", "probe", "fact"]


class Attempt(Struct, frozen=True):
    """Work: run a tool once, unless `deadline` has passed. A probe or a fact has the id of the call it serves."""

    subject: Subject
    context: dict[str, Any]
    call_id: str
    number: int
    tool: str
    arguments: dict[str, Any]
    started_at: float
    deadline: float
    purpose: Purpose
    fact: str = ""
    mark: str | None = None
    restored_at: float = 0
    """The latest restore that was known when the attempt was decided on."""

    def span(self) -> tuple[object, ...]:
        """What tells it from every other attempt of its run."""
        return self.call_id, self.purpose, self.fact, self.number

    def traceparent(self) -> str:
        return traceparent(self.subject.trace_id, *self.span())

    def tool_context(self) -> ToolContext:
        return ToolContext(
            principal=self.subject.requester,
            tenant=self.subject.tenant,
            context=deepcopy(self.context),
            run_id=self.subject.run_id,
            trace_id=self.subject.trace_id,
            idempotency_key=self.call_id,
            traceparent=self.traceparent(),
        )


class Outcome(Struct, frozen=True):
    """`failed` and `retry` are claims that nothing happened, and need proof. Where there is none, it is `unknown`.

    `text` is the result as JSON if the call is `done`, and otherwise a message for the model. For `errors` to match,
    an HTTP answer gives its `status`, and a failure its `body`, if `text` is not that.
    """

    kind: Literal["done", "failed", "retry", "unknown"]
    text: str
    code: str = ""
    still_running: bool = False
    status: int = 0
    body: str | None = None
    is_partial: bool = False
    """The body broke off, so what it lacks proves nothing."""


class Attempted(Message):
    attempt: Attempt
    outcome: Outcome
    seconds: float


class Resolve(Message):
    call_id: str
    caller: Caller
    outcome: Literal["done", "not_done"]
    result: str
