"""The sections that bound how fast, how many at once and how much."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from checkrein.config.fields import AboutCall, Amount, AnyCase, Count, Name, Seconds, Section


class Rate(Section):
    """At most `count` in any stretch of `seconds`."""

    count: Count
    seconds: Seconds

    @model_validator(mode="before")
    @classmethod
    def _as_written(cls, value: object) -> object:
        if not (match := re.fullmatch(r"(\d+) *(?:/|per) *([\d.]*) *([a-z]+)", str(value).lower())):
            raise ValueError("this is not a rate. Write it like 10/s, 600/min or 50/15m")
        return {"count": match[1], "seconds": f"{match[2] or 1}{match[3]}"}


class Breaker(Section):
    """After `failures` attempts in a row that got no answer, one is made every `pause` until one does."""

    failures: Count = 20
    pause: Seconds = 10


class Throttled(Section):
    rate: Annotated[Rate, WithJsonSchema({"type": "string", "examples": ["10/s", "600/min"]})] | None = None
    concurrency: Count | None = None

    def circuit(self) -> Breaker | None:
        return None


class Guarded(Throttled):
    """Something that is called, and may be down."""

    breaker: Annotated[Breaker | None, BeforeValidator(lambda value: {} if value is True else value or None)] = (
        Breaker()
    )

    def circuit(self) -> Breaker | None:
        return self.breaker


class Prices(Section):
    """For a million tokens, in whatever currency the limits on cost are in."""

    input: Annotated[float, Field(ge=0, le=10**9)]
    output: Annotated[float, Field(ge=0, le=10**9)]


class Budget(Section):
    """What each tenant, agent or principal, or just the one named, may spend in any stretch of `window`."""

    per: AnyCase[Literal["tenant", "agent", "principal"]]
    name: str | None = None
    window: Seconds
    rounds: Count | None = None
    calls: Count | None = None
    tokens: Count | None = None
    time: Seconds | None = None
    cost: Amount | None = None

    def limits(self) -> dict[str, float]:
        return {name: limit for name in ("rounds", "calls", "tokens", "time", "cost") if (limit := getattr(self, name))}

    @model_validator(mode="after")
    def _limit_something(self) -> Budget:
        if not self.limits():
            raise ValueError("this budget limits nothing. Give it rounds, calls, tokens, time or cost")
        return self


class Cap(Section):
    """The most that a tenant's calls may add up to in any stretch of `window`, for each value of `by`."""

    amount: AboutCall = "1"
    max: Amount
    window: Seconds
    by: AboutCall | None = None
    group: Name | None = None

    def counter(self, tool: str) -> tuple[object, ...]:
        """The same for caps whose amounts add up together."""
        return (self.group, self.window) if self.group else (tool, self.amount, self.by, self.window)
