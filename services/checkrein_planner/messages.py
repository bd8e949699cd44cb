"""What the planner's own routes, triggers and model client tell its state machine, and the work that it asks for."""

from typing import Any

from msgspec import Struct

from checkrein.api.routes import Caller
from checkrein.messages import Ancestor, Message, Proposal, Subject
from checkrein.resources import Cause, Reason, Usage
from checkrein_planner.context.room import Room


class Earlier(Struct, frozen=True):
    """What a run inherits from the one that it continues."""

    run_id: str
    conversation: str
    messages: list[bytes]
    rounds: int
    found_tools: list[str]
    version: str | None
    model: tuple[str, str]
    """The entry and the name of the model that it started with."""


class Parent(Struct, frozen=True):
    """The call that starts a sub-agent, and the id that the executor has given its run."""

    call_id: str
    child_id: str
    ancestors: tuple[Ancestor, ...]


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
    untrusted: tuple[str, ...] = ()
    parent_span: str | None = None
    """The span of `trace_id` that the run's own is a child of."""
    call: Proposal | None = None
    """The one call of a direct run."""
    repeat_seconds: float | None = None
    """How long `key` holds after the call's answer, if the caller did not choose it."""
    sensitive: tuple[str, ...] = ()
    """Values that an earlier run or a parent has kept out of its record."""
    stream: bool = False
    earlier: Earlier | None = None
    parent: Parent | None = None
    event_at: float | None = None


class Cancel(Message):
    run_id: str
    caller: Caller
    rollback: bool


class Resume(Message):
    run_id: str
    caller: Caller
    limits: dict[str, float]


class Answer(Message):
    """The requester's answer to the agent's question."""

    run_id: str
    caller: Caller
    text: str
    question_id: str | None


class Stirred(Message):
    """A run's parent or child has moved."""

    run_id: str


class Route(Struct, frozen=True):
    needs_model: bool = False


class Compact(Struct, frozen=True):
    """`reminder` must survive, as the goal does. With `needs_model`, the model writes the note on what is left out."""

    room: Room
    reminder: str
    needs_model: bool


class Summarise(Struct, frozen=True):
    payload_id: str
    room: Room
    needs_model: bool = True


Chore = Route | Compact | Summarise


class Routed(Struct, frozen=True):
    tools: list[str]


class Compacted(Struct, frozen=True):
    """`head` stands for all before `start`. Without one, nothing could be left out."""

    start: int
    head: bytes | None
    seen_bytes: int


class Summarised(Struct, frozen=True):
    summary: str


class Ask(Struct, frozen=True):
    """Work: show the model the transcript from `start` up to `entries`, or else do a `chore` for it.

    `newest` are the last of the entries, if at hand. `round` counts through the whole conversation.
    """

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
    start: int = 1
    goal: int = 1
    seen_bytes: int = 0
    tools: bytes = b""
    chore: Chore | None = None


class Reply(Struct, frozen=True):
    """`message` is fit to be sent back to the model. Without `calls`, `content` is the final answer."""

    message: str
    content: str
    calls: list[Proposal]
    is_plain: bool = True
    """`message` holds nothing that `content` and `calls` do not."""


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
    outcome: Reply | Failure | Routed | Compacted | Summarised
    spent: Usage
    model: str = ""
    model_name: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    truncated: str | None = None
    """Why the server seems to have cut the prompt, and the remedy."""
