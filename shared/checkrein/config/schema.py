"""What checkrein.yaml may hold. A key that is not listed here is an error."""

import base64
import re
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)
from yarl import URL

from checkrein.expressions.cel import check_expression
from checkrein.expressions.templates import check_template
from checkrein.resources import Level
from checkrein.values import to_json

MIN_TOKEN_CHARACTERS = 8

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) *(ms|s|m|h|d)(?:econd|ec|inute|in|our|r|ay)?s? *", re.IGNORECASE)


def _seconds(value: object) -> object:
    if not isinstance(value, str) or re.fullmatch(r"[\d.]+", value):
        return value
    if _DURATION_PART.sub("", value):
        raise ValueError(f'"{value}" is not a duration. Write it like 500ms, 30s, 10m, 24h or 7d')
    return sum(float(amount) * _UNIT_SECONDS[unit.lower()] for amount, unit in _DURATION_PART.findall(value))


def _matching(pattern: str, remedy: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(remedy)
        return value

    return AfterValidator(check)


def _expression(*known: str) -> BeforeValidator:
    """A bare number or true in the file is the expression that is written so."""

    def check(value: object) -> object:
        source = to_json(value) if isinstance(value, int | float) else value
        return check_expression(source, known) if isinstance(source, str) else source

    return BeforeValidator(check)


def _web_address(value: str) -> str:
    url = URL(value)
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ValueError("this is not a web address. Start it with http:// or https:// and a host")
    if url.user or url.password:
        raise ValueError("keep credentials out of the address. Put them in a header, such as Authorization: Basic ...")
    if "{" in url.raw_host:
        raise ValueError("an argument cannot choose the host. Put placeholders in the path or the query")
    return value


def _token(value: SecretStr) -> SecretStr:
    if not re.fullmatch(f"[!-~]{{{MIN_TOKEN_CHARACTERS},}}", value.get_secret_value()):
        raise ValueError(
            f"the token is empty, has spaces or is under {MIN_TOKEN_CHARACTERS} characters. "
            "Make one with: openssl rand -hex 24"
        )
    return value


def _header_value(value: SecretStr) -> SecretStr:
    if not value.get_secret_value().isprintable():
        raise ValueError("a header cannot hold a line break or another control character. Remove it")
    return value


def _webhook_secret(value: SecretStr) -> SecretStr:
    try:
        key = base64.b64decode(value.get_secret_value().removeprefix("whsec_") + "==")
    except ValueError:
        key = b""
    if len(key) < 16:
        raise ValueError("the secret must be whsec_ and 16 or more bytes in base64. Make them: openssl rand -base64 32")
    return value


Word = TypeVar("Word")
AnyCase = Annotated[Word, BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=timedelta(days=3650).total_seconds())]
Count = Annotated[int, Field(gt=0, le=10**15)]
Name = Annotated[str, _matching(r"[\w.-]{1,64}", "a name is 1 to 64 letters, digits, dots, dashes or underscores")]
ToolName = Annotated[str, _matching(r"[A-Za-z0-9_-]{1,64}", "models accept tool names of 1 to 64 of A-Z a-z 0-9 _ -")]
WebAddress = Annotated[str, AfterValidator(_web_address)]
HeaderName = Annotated[
    str,
    _matching(r"[A-Za-z0-9_-]+", "a header's name is letters, digits and dashes"),
    _matching(r"(?i)(?!idempotency-key$).*", "each call sends a key of its own. Remove this header"),
]
HeaderValue = Annotated[SecretStr, AfterValidator(_header_value)]
Role = AnyCase[Name]
AboutEvent = Annotated[str, _expression("event")]
AboutRun = Annotated[str, _expression("call", "context", "principal")]
AboutCall = Annotated[str, _expression("args", "call", "context", "principal")]
AboutResult = Annotated[str, _expression("args", "call", "context", "principal", "result")]
Condition = Annotated[str, _expression("args", "facts", "calls", "context", "principal", "now")]
EffectKind = Literal["read", "idempotent", "write"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Model(Section):
    base_url: WebAddress
    model: Annotated[str, Field(min_length=1)]
    api_key: HeaderValue = SecretStr("")
    extra_body: dict[str, Any] = {}
    timeout: Seconds = 120
    attempts: Count = 5


class Principal(Section):
    token: Annotated[SecretStr, AfterValidator(_token)]
    roles: list[Role]
    tenant: Name = "default"


class ApprovalSystem(Section):
    secret: Annotated[SecretStr, AfterValidator(_webhook_secret)]
    roles: list[Role]
    tenant: Name = "default"


class Http(Section):
    method: AnyCase[Literal["get", "post", "put", "patch", "delete"]]
    url: WebAddress
    headers: dict[HeaderName, HeaderValue] = {}


class Sandbox(Section):
    """What a sandboxed tool is granted, and how much it may use. `true` and `false` stand for `enabled`."""

    enabled: bool = True
    network: bool = False
    env: dict[Annotated[str, _matching(r"\w+", "a variable's name is letters, digits and underscores")], SecretStr] = {}
    read: list[Path] = []
    write: list[Path] = []
    memory: Annotated[ByteSize, Field(ge=2**24, le=2**50)] = ByteSize(512 * 2**20)
    cpu: Seconds = 10
    processes: Annotated[int, Field(ge=1, le=4096)] = 16
    output: Annotated[ByteSize, Field(ge=256, le=2**25)] = ByteSize(2**20)
    scratch: Annotated[ByteSize, Field(ge=4096, le=2**50)] = ByteSize(64 * 2**20)

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        return {"enabled": value} if isinstance(value, bool | str) else value


class OncePer(Section):
    """A business key. Tools that name one `group` share their keys."""

    key: Annotated[list[str], Field(min_length=1)]
    group: Name | None = None
    lasts: Seconds | None = Field(None, alias="for")

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        return {"key": [value] if isinstance(value, str) else value} if isinstance(value, str | list) else value


class Fact(Section):
    tool: str
    arguments: dict[str, AboutCall] = {}


class Approvers(Section):
    """Who is asked, and for how long: `quorum` different approvers, each with one of the roles in `approvers`."""

    approvers: list[Role] = []
    quorum: Annotated[int, Field(ge=1, le=100)] = 1
    approval_timeout: Seconds | None = None


class Rule(Approvers):
    name: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    when: Condition = "true"
    then: AnyCase[Literal["deny", "confirm", "review", "strict"]]
    reason: str | None = None


class Escalation(Section):
    after: Seconds
    to: Annotated[list[Role], Field(min_length=1)]


class Undo(Section):
    tool: str
    arguments: dict[str, AboutResult] = {}


class Probe(Section):
    """A read that tells whether a call took effect. Its "no" counts once `settle` has passed since the deadline."""

    tool: str
    arguments: dict[str, AboutCall] = {}
    done: AboutResult
    result: AboutResult = "result"
    settle: Seconds = 30


class Tool(Approvers):
    description: str | None = None
    parameters: dict[str, Any] | None = None
    http: Http | None = None
    python: Annotated[str, _matching(r"[\w.]+:\w+", "write it as package.module:function")] | None = None
    command: Annotated[list[str], Field(min_length=1)] | None = None
    sandbox: Sandbox | None = None
    effect: AnyCase[EffectKind] = "write"
    timeout: Seconds = 30
    attempts: Count = 5
    approval: AnyCase[Level] | None = None
    remind_every: Seconds | None = None
    escalation: Escalation | None = None
    roles: list[Role] = []
    bind: dict[str, AboutRun] = {}
    facts: dict[str, Fact] = {}
    rules: list[Rule] = []
    repeatable: bool = False
    once_per: OncePer | None = None
    undo: Undo | None = None
    probe: Probe | None = None

    @property
    def level(self) -> Level:
        return self.approval or ("none" if self.effect == "read" else "review")

    def is_for(self, roles: Collection[str]) -> bool:
        """Whether a requester with these roles may have it called."""
        return not self.roles or any(role in roles for role in self.roles)


class Limits(Section):
    rounds: Count = 10
    calls: Count = Field(default_factory=lambda earlier: 10 * earlier.get("rounds", 10))
    tokens: Count = 200_000
    time: Seconds = 900


class Agent(Section):
    instructions: str
    tools: list[str] = []
    model: str = "default"
    limits: Limits = Limits()


class Trigger(Section):
    topic: Annotated[str, _matching(r"(?!checkrein\.)[\w.-]{1,249}", "name a Kafka topic outside checkrein.*")]
    agent: str
    principal: str = Field(alias="as")
    input: Annotated[str, AfterValidator(check_template)]
    when: AboutEvent | None = None
    id: AboutEvent | None = None
    context: dict[str, AboutEvent] = {}


class Claims(Section):
    """Where a token says who its bearer is. A dotted name reaches into a nested claim."""

    name: str = "sub"
    roles: str = "roles"
    tenant: str | None = None


class Oidc(Section):
    """`roles` gives the roles that each value of the roles claim grants. A value that it does not list grants none."""

    issuer: WebAddress
    audience: Annotated[str, Field(min_length=1)]
    jwks_url: WebAddress | None = None
    claims: Claims = Claims()
    roles: Annotated[dict[str, list[Role]], Field(min_length=1)]


class Config(Section):
    _file: Path = Path("checkrein.yaml")

    models: dict[Name, Model] = {}
    principals: dict[Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")], Principal] = {}
    oidc: Oidc | None = None
    approval_systems: dict[Name, ApprovalSystem] = {}
    tools: dict[ToolName, Tool] = {}
    agents: dict[Name, Agent] = {}
    triggers: list[Trigger] = []
