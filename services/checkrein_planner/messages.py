"""What the planner's own routes, triggers and model client tell its state machine, and the work that it asks for."""

from typing import Any

from msgspec import Struct

from checkrein.api.routes import Caller
from checkrein.messages import Message, Proposal, Subject
from checkrein.resources import Cause, Reason, Usage


class Start(Message):
    """Starts with one `key` make one run. Where they give a `request` digest, it must be the same too."""

    caller: Caller
    agent: str
    input: str
    context: dict[str, Any]
    trace_id: str | None
    key: str | None = None
    request: str | None = None
    cause: Cause | None = None
    untrusted: str | None = None
    call: Proposal | None = None
    """The one call of a direct run."""
    repeat_seconds: float | None = None
    """How long `key` holds after the call's answer, if the caller did not choose it."""
    stream: bool = False


class Cancel(Message):
    run_id: str
    caller: Caller
    rollback: bool


class Resume(Message):
    run_id: str
    caller: Caller
    limits: dict[str, float]


class Ask(Struct, frozen=True):
    """Work: send the first `entries` of the transcript to the model. `newest` are the last of them, if at hand."""

    subject: Subject
    roles: tuple[str, ...]
    number: int
    round: int
    model: str
    model_name: str
    entries: int
    newest: list[bytes]
    max_seconds: float
    stream: bool = False
    """Callers are shown the reply's text as it is written."""
    fallback: bool = False
    """`model` stands in for the run's own."""


class Reply(Struct, frozen=True):
    """`message` is fit to be sent back to the model. Without `calls`, `content` is the final answer."""

    message: str
    content: str
    calls: list[Proposal]


class Failure(Struct, frozen=True):
    """Only `model_unavailable` is worth another try."""

    reason: Reason
    detail: str
    retry_after_seconds: float = 0
    passing: bool = True
    """False if it will last until a person acts."""


class Wrote(Message):
    """All of a reply's text that has come so far."""

    run_id: str
    ask: int
    text: str


class Answered(Message):
    """`model` is the entry of the config that was asked. Tokens are the server's counts, or else estimates."""

    run_id: str
    ask: int
    outcome: Reply | Failure
    spent: Usage
    model: str = ""
    model_name: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    truncated: str | None = None
    """Why the server seems to have cut the prompt, and the remedy."""
