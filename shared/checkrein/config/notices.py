"""What a notification's templates may name. The approval service supplies the values."""

from collections.abc import Callable
from typing import Any, NamedTuple

from checkrein.errors import InvalidInputError
from checkrein.expressions.templates import check_template, render


class Notice(NamedTuple):
    """All that a template sees. Each value is inert text, and only `summary` has more than one line."""

    event: str
    title: str
    summary: str
    id: str
    run_id: str
    digest: str
    status: str
    tool: str
    arguments: str
    facts: str
    level: str
    rules: str
    reason: str
    requester: str
    task: str
    context: str
    model_says: str
    approvers: str
    votes: str
    expires_at: str
    how_to_decide: str
    link: str


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Copy a JSON value, with each string in it changed. Keys stay as they are."""
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    if not isinstance(value, str | int | float | None):
        raise ValueError("JSON cannot hold this value. Remove its YAML tag")
    return change(value) if isinstance(value, str) else value


def check_notice_template(source: str) -> str:
    """A trial run finds what parsing does not, such as an unknown filter."""
    check_template(source, frozenset(Notice._fields))
    try:
        render(source, dict.fromkeys(Notice._fields, "text"))
    except InvalidInputError as error:
        raise ValueError(f"{error}. Each value is text, and has no fields") from None
    return source
