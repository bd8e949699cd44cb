"""What a tool's answers mean: `select` for its results, and `errors` for its failures."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from checkrein.config.fields import Name, Section, expression, matching

# With these codes the tool itself has said nothing, so they can prove nothing.
UNANSWERED = {"timeout", "unreachable", "not_started", "no_token", "output_too_large"}


class KnownError(Section):
    """It applies to an answer that meets all of `status`, `code` and `when` that it has."""

    status: Annotated[int, Field(ge=200, le=599)] | None = None
    code: Annotated[str, Field(min_length=1)] | None = None
    when: Annotated[str, expression("status", "code", "body")] | None = None
    message: Annotated[str, Field(min_length=1)]
    new_code: Name | None = Field(None, alias="as")
    nothing_happened: bool | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if not (self.status or self.code or self.when):
            raise ValueError("it would apply to every answer. Give it status, code or when")
        if self.nothing_happened is not None and self.code in UNANSWERED:
            raise ValueError(f"{self.code} is no answer, and proves nothing. Remove nothing_happened, and use a probe")
        return self


def _short_form(value: object) -> object:
    """`{404: No such order.}` stands for `[{status: 404, message: No such order.}]`."""
    if not isinstance(value, dict):
        return value
    return [
        {"status" if len(key) == 3 and key.isdecimal() else "code": key}
        | (meaning if isinstance(meaning, dict) else {"message": meaning})
        for key, meaning in value.items()
    ]


KnownErrors = Annotated[
    list[KnownError],
    BeforeValidator(_short_form, json_schema_input_type=list[KnownError] | dict[str, KnownError | str]),
]
FieldPath = Annotated[str, matching(r"[^.\[\]*]+(\.[^.\[\]*]+)*", "write it like items.name, also through a list")]
Selection = Annotated[list[FieldPath], Field(min_length=1)]
