"""What callers send: bodies and query strings. An unknown field is refused, so a misspelt one cannot be missed."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from checkrein.config.fields import Seconds
from checkrein.config.schema import Limits
from checkrein.resources import ApprovalStatus, Decision, Reason, RunStatus, Verdict
from checkrein.values import to_json

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_INPUT_CHARACTERS = 1_000_000
MAX_CONTEXT_CHARACTERS = 32_000
MAX_WAIT_SECONDS = 60.0
ID_PATTERN = re.compile(r"[\w.:-]{1,128}")


def _small_context(context: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(context)) > MAX_CONTEXT_CHARACTERS:
        raise ValueError(f"it is over {MAX_CONTEXT_CHARACTERS:,} characters; pass ids and let a tool fetch the rest")
    return context


Id = Annotated[str, StringConstraints(pattern=f"^{ID_PATTERN.pattern}$")]
Input = Annotated[str, StringConstraints(min_length=1, max_length=MAX_INPUT_CHARACTERS)]
Context = Annotated[dict[str, Any], AfterValidator(_small_context)]
Requester = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]{1,200}$")]
Moment = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]
Wait = Annotated[float, Field(ge=0), AfterValidator(lambda seconds: min(seconds, MAX_WAIT_SECONDS))]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class NewRun(Request):
    agent: Id
    input: Input
    context: Context = Field(default_factory=dict)
    stream: bool = False
    continues: Id | None = None


class Answer(Request):
    """With `question_id`, it is refused unless that is the question which waits."""

    text: Input
    question_id: Id | None = None


class EventsAfter(Request):
    """`after` stands in for the Last-Event-ID header."""

    after: str | None = None


class AgentChoice(Request):
    """`agent` may be left out if only one takes direct calls."""

    agent: Id | None = None


class NewCall(AgentChoice):
    tool: Annotated[str, StringConstraints(min_length=1, max_length=200)]
    arguments: dict[str, Any] = Field(default_factory=dict)
    context: Context = Field(default_factory=dict)


class Resumption(Request):
    limits: Limits | None = None


class Bulk(Request):
    action: Literal["cancel", "resume"]
    status: Literal["queued", "running", "waiting", "needs_attention"] | None = None
    reason: Reason | None = None
    agent: Id | None = None
    requester: Requester | None = None
    limits: Limits | None = None
    through: Id | None = None
    preview: bool = True


class StopNote(Request):
    comment: Annotated[str, StringConstraints(max_length=1000)] | None = None


class CanaryRuling(StopNote):
    """With `version`, it is refused unless that is the candidate."""

    version: Annotated[str, StringConstraints(max_length=64)] | None = None


class UsageFilter(Request):
    by: Literal["agent", "principal", "tenant"] = "agent"
    since: Seconds = 86_400


class Periods(Request):
    """The latest `count` stretches of `step`, counted from midnight UTC."""

    step: Annotated[Seconds, Field(ge=60, le=31 * 86_400)] = 3600
    count: Annotated[int, Field(ge=1, le=200)] = 24


class Ballot(Request):
    decision: Decision
    digest: Id
    comment: Annotated[str, StringConstraints(max_length=4000)] | None = None
    arguments: dict[str, Any] | None = None


class SignedDecision(Ballot):
    """What an approval system says that one of its people has decided."""

    approval_id: Id
    approver: Annotated[str, Field(min_length=1, max_length=200)]


class Resolution(Request):
    outcome: Literal["done", "not_done"]
    result: Any = None


class RunWait(Request):
    wait: Wait = 0
    until: Literal["final"] | None = None


class Paging(Request):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    after: Id | None = None


class RunFilter(Paging):
    status: RunStatus | None = None
    reason: Reason | None = None
    agent: Id | None = None
    cause_id: str | None = None
    requester: Requester | None = None
    q: Annotated[str, StringConstraints(max_length=200)] | None = None


class NoteFilter(Paging):
    agent: Id | None = None
    user: str | None = None


class ApprovalFilter(Paging):
    status: ApprovalStatus | None = None
    run_id: Id | None = None
    wait: Wait = 0


class InboxFilter(Paging):
    run_id: Id | None = None


class RecordFilter(Request):
    """`since` is included and `until` is not. A time without a zone is in UTC."""

    trace_id: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{32}$", to_lower=True)] | None = None
    run_id: Id | None = None
    principal: str | None = None
    tool: Id | None = None
    verdict: Verdict | None = None
    type: Id | None = None
    pseudonym: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")] | None = None
    since: Moment | None = None
    until: Moment | None = None


class RecordSearch(RecordFilter, Paging):
    pass


class ExportChoice(RecordFilter):
    format: Literal["jsonl", "csv"] = "jsonl"


class CallFilter(Paging):
    status: Literal["unknown"] = "unknown"


class Value(Request):
    value: Annotated[str, StringConstraints(min_length=1, max_length=10_000)]


def _telling(value: str) -> str:
    if sum(character.isalnum() for character in value) < (3 if value.isascii() else 2):
        raise ValueError("it is too short to stand for one subject. Give an email address, a customer's id or the like")
    return value


class NewErasure(Request):
    """Each of `values` stands for the subject. If over `max_runs` runs mention one, nothing is erased."""

    values: Annotated[
        list[Annotated[str, StringConstraints(max_length=200), AfterValidator(_telling)]],
        Field(min_length=1, max_length=20),
    ]
    preview: bool = False
    max_runs: Annotated[int, Field(ge=1, le=10_000)] = 1000


class ErasureWait(Request):
    wait: Wait = 0


class DeadLetterFilter(Paging):
    status: Literal["dead", "redriven"] | None = None
