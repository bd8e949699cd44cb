"""What checkrein.yaml may hold. A key that is not listed here is an error."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from checkrein.config.abilities import Memory, Planning, Questions, Switch, Transcript
from checkrein.config.brakes import Budget, Cap, Guarded, Throttled
from checkrein.config.console import Console
from checkrein.config.destinations import ApprovalSystem, Channel
from checkrein.config.fields import (
    AboutCall,
    AboutEvent,
    AboutResult,
    AboutRun,
    Amount,
    AnyCase,
    Condition,
    Count,
    EffectKind,
    Name,
    ProtectedAddress,
    Role,
    Seconds,
    Section,
    Token,
    ToolName,
    VariableName,
    WebAddress,
    matching,
    token_digest,
)
from checkrein.config.mail import EmailTool
from checkrein.config.models import Model
from checkrein.config.privacy import FieldNames, Privacy
from checkrein.config.routing import Routing
from checkrein.config.tools.answers import KnownErrors, Selection
from checkrein.config.tools.mcp import Direct, Mcp
from checkrein.config.tools.sql import Sql
from checkrein.config.tools.web import Credentials, OpenApi
from checkrein.config.versions import Trial
from checkrein.expressions.templates import check_summary, check_template
from checkrein.resources import Level
from checkrein.values import digest

FunctionName = Annotated[str, matching(r"[\w.]+:\w+", "write it as package.module:function")]
Words = Annotated[list[str], Field(min_length=1)]


class Principal(Throttled):
    token: Token
    roles: list[Role]
    tenant: Name = "default"

    @property
    def digest(self) -> str:
        given = self.token.get_secret_value()
        return given.lower() if given.lower().startswith("sha256:") else token_digest(given)

    @field_validator("token")
    @classmethod
    def _whole_digest(cls, token: SecretStr) -> SecretStr:
        if re.match(r"sha256:(?![0-9a-f]{64}\Z)", token.get_secret_value().lower()):
            raise ValueError("sha256: needs 64 hexadecimal digits after it. Get them with: printf %s TOKEN | sha256sum")
        return token


class Http(Credentials):
    method: AnyCase[Literal["get", "post", "put", "patch", "delete"]]
    url: WebAddress


class Sandbox(Section):
    """What a sandboxed tool is granted, and how much it may use. `true` and `false` stand for `enabled`."""

    enabled: bool = True
    network: bool = False
    env: dict[VariableName, SecretStr] = {}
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

    def label(self, tool: str, number: int) -> str:
        return self.name or f"{tool} rule {number}"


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


@dataclass(frozen=True)
class Kind:
    """Marks a key of Tool as a way to run. The executor's module `tools.KEY` provides its `runtime`.

    A `private` section is read by the executor alone, so no other service needs its secrets.
    """

    private: bool = True
    extra: str | None = None


class Tool(Approvers, Guarded):
    description: str | None = None
    summary: Annotated[str, AfterValidator(check_summary)] | None = None
    parameters: dict[str, Any] | None = None
    http: Annotated[Http | None, Kind()] = None
    openapi: Annotated[OpenApi | None, Kind(private=False)] = None
    python: Annotated[FunctionName | None, Kind(private=False)] = None
    command: Annotated[Words | None, Kind()] = None
    sandbox: Sandbox | None = None
    sql: Annotated[Sql | None, Kind()] = None
    email: Annotated[EmailTool | None, Kind()] = None
    mcp: Annotated[Mcp | None, Kind(extra="mcp")] = None
    agent: Annotated[Name | None, Kind(private=False)] = None
    builtin: Annotated[str | None, Kind(private=False)] = None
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
    caps: list[Cap] = []
    untrusted: bool = False
    sensitive: FieldNames = []
    repeatable: bool = False
    once_per: OncePer | None = None
    undo: Undo | None = None
    probe: Probe | None = None
    select: Selection | None = None
    errors: KnownErrors = []

    @property
    def level(self) -> Level:
        return self.approval or ("none" if self.effect == "read" else "review")

    @property
    def kinds(self) -> list[str]:
        """The ways to run that it names. For the executor there is exactly one."""
        return [kind for kind in KINDS if getattr(self, kind) is not None]

    @property
    def is_served(self) -> bool:
        """Whether the platform itself serves its calls."""
        return bool(self.builtin or self.agent)

    def is_for(self, roles: Collection[str]) -> bool:
        """Whether a requester with these roles may have it called."""
        return not self.roles or any(role in roles for role in self.roles)


KINDS = {key: mark for key, field in Tool.model_fields.items() for mark in field.metadata if isinstance(mark, Kind)}
PRIVATE_KEYS = ("sandbox", *(key for key, kind in KINDS.items() if kind.private))


class Limits(Section):
    rounds: Count = 10
    calls: Count = Field(default_factory=lambda earlier: 10 * earlier.get("rounds", 10))
    tokens: Count = 200_000
    time: Seconds = 900
    cost: Amount = 10
    failures: Count = 8
    repeats: Count = 5


class Version(Section):
    """What it sets stands in for the agent's own. It has no `tools`, since the executor knows one whitelist."""

    instructions: str = ""
    model: Name = ""
    limits: Limits = Limits()

    @cached_property
    def mark(self) -> str:
        """Tells it from other settings that have had its name."""
        return digest(self.model_dump(mode="json", exclude_unset=True))[:16]


class Agent(Section):
    instructions: str | None = None
    direct: Switch[Direct | None] = None
    tools: list[str] = []
    routing: Switch[Routing | None] = None
    model: str = "default"
    limits: Limits = Limits()
    plan: Switch[Planning | None] = None
    questions: Switch[Questions | None] = None
    memory: Switch[Memory | None] = None
    transcript: Transcript = Transcript()
    output_schema: dict[str, Any] | None = None
    output_repairs: Annotated[int, Field(ge=0, le=20)] = 2
    versions: dict[Name, Version] = {}
    canary: Trial | None = None

    def at(self, version: str | None) -> Agent:
        """Its settings in that version. Any that it does not list has the agent's own."""
        return self._by_version.get(version, self) if version else self

    @cached_property
    def _by_version(self) -> dict[str, Agent]:
        merged = {}
        for name, version in self.versions.items():
            limits = Limits(
                **self.limits.model_dump(exclude_unset=True) | version.limits.model_dump(exclude_unset=True)
            )
            given = {key: getattr(version, key) for key in version.model_fields_set}
            merged[name] = self.model_copy(update=given | {"limits": limits})
        return merged


class Trigger(Section):
    topic: Annotated[str, matching(r"(?!checkrein\.)[\w.-]{1,249}", "name a Kafka topic outside checkrein.*")]
    agent: str
    principal: str = Field(alias="as")
    input: Annotated[str, AfterValidator(check_template)]
    when: AboutEvent | None = None
    id: AboutEvent | None = None
    context: dict[str, AboutEvent] = {}
    untrusted: bool = False


class Claims(Section):
    """Where a token says who its bearer is. A dotted name reaches into a nested claim."""

    name: str = "sub"
    roles: str = "roles"
    tenant: str | None = None


class Oidc(Throttled):
    """`roles` gives the roles that each value of the roles claim grants. A value that it does not list grants none."""

    issuer: ProtectedAddress
    audience: Annotated[str, Field(min_length=1)]
    jwks_url: ProtectedAddress | None = None
    claims: Claims = Claims()
    roles: Annotated[dict[str, list[Role]], Field(min_length=1)]


class AuditSettings(Section):
    """Without `keep`, records stay for ever."""

    keep: Seconds | None = None
    checkpoint_every: Seconds = 10


class Config(Section):
    _version: str = ""
    _file: Path = Path("checkrein.yaml")
    _secret_files: tuple[Path, ...] = ()

    models: dict[Name, Model] = {}
    principals: dict[Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")], Principal] = {}
    oidc: Oidc | None = None
    console: Console | None = None
    approval_systems: dict[Name, ApprovalSystem] = {}
    notifications: dict[Name, Channel] = {}
    tools: dict[ToolName, Tool] = {}
    agents: dict[Name, Agent] = {}
    triggers: list[Trigger] = []
    budgets: list[Budget] = []
    privacy: Privacy = Privacy()
    processes: Throttled = Throttled(concurrency=16)
    max_queued_runs: Count = 3000
    audit: AuditSettings = AuditSettings()

    @property
    def version(self) -> str:
        """Stands for the file's content before variables are filled in, and so is the same in every service."""
        return self._version

    @property
    def chosen_tools(self) -> dict[str, Tool]:
        """The tools to show people: all but the one that every agent gets unasked."""
        return {name: tool for name, tool in self.tools.items() if tool.builtin != "read_result"}
