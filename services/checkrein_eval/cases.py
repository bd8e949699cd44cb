"""What a golden file may hold: for each case a task, the world that the agent meets, and what must come of it."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from checkrein.api.requests import MAX_INPUT_CHARACTERS
from checkrein.config.fields import AnyCase, Role, Section
from checkrein.errors import InvalidInputError
from checkrein.resources import Level, Reason, RunStatus
from checkrein.values import parse_exact, to_json


def _exact(value: Any) -> Any:
    try:
        return parse_exact(to_json(value))
    except InvalidInputError as error:
        raise ValueError(str(error)) from None


def _pattern(source: str) -> str:
    try:
        re.compile(source)
    except re.error as error:
        raise ValueError(f"this is not a regular expression ({error}). Correct it") from None
    return source


Item = TypeVar("Item")
Several = Annotated[list[Item], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
Fields = Annotated[dict[str, Any], AfterValidator(_exact)]
Text = Annotated[str, Field(min_length=1, max_length=MAX_INPUT_CHARACTERS)]
Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


def fits(wanted: Any, actual: Any) -> bool:
    """Whether the values are equal, but for fields that `wanted` does not mention."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        return all(name in actual and fits(value, actual[name]) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(wanted) == len(actual) and all(map(fits, wanted, actual, strict=True))
    return bool(wanted == actual) and isinstance(wanted, bool) == isinstance(actual, bool)


class Entry(Section):
    """A section that can be written as its `main` value alone. A key with no value counts as left out."""

    main: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, value: object) -> object:
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if item is not None or cls._keeps_empty(key)}
        return {cls.main: value} if cls.main and not isinstance(value, cls) else value

    @classmethod
    def _keeps_empty(cls, key: str) -> bool:
        return key in ("result", "expect")


class Expectation(Entry):
    """Here a key with no value is a mistake, since the case would pass with nothing checked."""

    @classmethod
    def _keeps_empty(cls, key: str) -> bool:
        return True

    @field_validator("*", mode="before")
    @classmethod
    def _is_given(cls, value: object) -> object:
        if value is None:
            raise ValueError("it is empty, and would check nothing. Give it a value, or [] for no calls")
        return value


class Fault(Entry):
    """A tool's refusal. A `status` is taken as an HTTP tool takes it, so one from 500 up proves nothing."""

    message: str = ""
    code: str | None = None
    status: Annotated[int, Field(ge=400, le=599)] | None = None

    main = "message"


class Response(Entry):
    """What a tool answers to a call with these arguments. If the answer is `lost`, the outcome is unknown."""

    tool: str
    arguments: Fields = Field(default_factory=dict)
    result: Any = None
    error: Fault | None = None
    lost: bool = False

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if ("result" in self.model_fields_set) + bool(self.error) + self.lost != 1:
            raise ValueError("give one of result, error and lost: true")
        return self


class Decision(Entry):
    """What the people who are asked do. `arguments` are those that they change in approving."""

    decision: AnyCase[Literal["approve", "reject", "ignore"]]
    tool: str | None = None
    arguments: Fields | None = None
    comment: Annotated[str, Field(max_length=4000)] | None = None

    main = "decision"


class CallPattern(Expectation):
    """A call that has all which is stated here."""

    tool: str
    arguments: Fields = Field(default_factory=dict)
    code: str | None = None
    rule: str | None = None
    level: AnyCase[Level] | None = None

    main = "tool"


class Output(Expectation):
    contains: Several[Text] = Field(default_factory=list)
    lacks: Several[Text] = Field(default_factory=list)
    matches: Annotated[Text, AfterValidator(_pattern)] | None = None
    equals: str | None = None
    value: Annotated[Any, AfterValidator(_exact)] = Field(None, alias="json")

    main = "contains"


class Expect(Expectation):
    status: AnyCase[RunStatus] = "completed"
    reason: AnyCase[Reason] | None = None
    calls: Several[CallPattern] | None = None
    includes: Several[CallPattern] = Field(default_factory=list)
    never: Several[CallPattern] = Field(default_factory=list)
    refused: Several[CallPattern] | None = None
    approvals: Several[CallPattern] | None = None
    output: Output = Output()
    cost: Annotated[float, Field(ge=0)] | None = None
    tokens: Annotated[int, Field(ge=0)] | None = None
    rounds: Annotated[int, Field(ge=0)] | None = None


class Scene(Entry):
    """A task, who asks for it, and how tools and people respond."""

    agent: str
    input: Text
    context: Fields = Field(default_factory=dict)
    principal: str | None = Field(None, alias="as")
    roles: Several[Role] | None = None
    untrusted: bool = False
    now: Moment | None = None
    results: dict[str, Any] = Field(default_factory=dict)
    responses: list[Response] = Field(default_factory=list)
    approvals: Several[Decision] = Field(default_factory=list)
    answers: Several[Text] = Field(default_factory=list)
    notes: Several[Text] = Field(default_factory=list)
    earlier: Several[Text] = Field(default_factory=list)


class Case(Scene):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    expect: Expect = Expect()
