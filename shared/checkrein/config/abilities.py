"""What an agent can be given beside its tools: a plan, questions, a memory, and ways to keep its transcript short."""

from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, ByteSize, Field

from checkrein.config.fields import AnyCase, Role, Seconds, Section, expression
from checkrein.values import MAX_RESULT_BYTES

Ability = TypeVar("Ability")
Switch = Annotated[Ability, BeforeValidator(lambda value: {} if value in (True, {}) else value or None)]
"""A section that may be written as `true`, for its defaults, or as `false`."""


class Planning(Section):
    """Who must approve a plan, and each revision of it, before it is carried out."""

    approval: AnyCase[Literal["none", "confirm", "review", "strict"]] = "none"
    approvers: list[Role] = []
    quorum: Annotated[int, Field(ge=1, le=100)] = 1
    approval_timeout: Seconds | None = None


class Questions(Section):
    timeout: Seconds = 24 * 3600


class Memory(Section):
    """`user` says whose notes a run sees. It has no default, since one requester may act for many people."""

    user: Annotated[str, expression("context", "principal")]
    lasts: Seconds = Field(90 * 24 * 3600, alias="for")


class Transcript(Section):
    """Old rounds are compacted at `tokens`, or sooner if the model's window is smaller."""

    tokens: Annotated[int, Field(ge=256, le=10**8)] | None = None
    result_size: Annotated[ByteSize, Field(ge=500, le=10**6)] = ByteSize(MAX_RESULT_BYTES)
    summarise: bool = False
