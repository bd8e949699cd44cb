"""What both databases are asked to do, and what comes of it. Nothing has happened until the commit has begun."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import pydantic_core

from checkrein.text.cuts import start_of
from checkrein.values import parse_leniently, repaired, to_json
from checkrein_executor.messages import Outcome

MAX_CONNECTIONS = 8
MAX_ROWS_CHARACTERS = 256_000
MAX_ERROR_CHARACTERS = 500
OWN_TABLE = "executor_version"  # It records the executor's migrations, and so marks Checkrein's own database.

TIMED_OUT = Outcome("failed", "The statement took too long, and changed nothing.", "timeout")
OWN_DATABASE = Outcome("failed", "The database is Checkrein's own, which no tool may reach.", "not_started")
COMMIT_IN_DOUBT = Outcome("unknown", "The database did not confirm the commit.", "unreachable")


def refused(message: str) -> Outcome:
    return Outcome(
        "failed", f"The database refused it: {repaired(start_of(message, MAX_ERROR_CHARACTERS))}", "sql_error"
    )


def unavailable(cause: str) -> Outcome:
    """`cause` is a name or a code. The text of such an error could quote an address or a user."""
    return Outcome("retry", f"The database is not available ({cause}).", "unreachable")


@dataclass(frozen=True)
class Transaction:
    """`values` are those of the statement's `:name` placeholders, in the order in which they first appear."""

    statement: str
    values: list[Any]
    read_only: bool
    max_rows: int
    deadline: float


@dataclass
class Rows:
    """The first rows of a result, as many as fit."""

    max_rows: int
    kept: list[dict[str, Any]] = field(default_factory=list)
    characters: int = 0
    truncated: bool = False

    def add(self, columns: Iterable[tuple[str, Any]]) -> None:
        if self.truncated:
            return
        row = _plain(by_name(columns))
        self.characters += len(to_json(row))
        self.truncated = len(self.kept) == self.max_rows or self.characters > MAX_ROWS_CHARACTERS
        if not self.truncated:
            self.kept.append(row)

    def outcome(self) -> Outcome:
        text = to_json({"truncated": self.truncated, "rows": self.kept})
        return Outcome("done", to_json(parse_leniently(text)))  # JSON that is nested too deeply becomes a string.


def changed(count: int) -> Outcome:
    return Outcome("done", to_json({"changed": count}))


def by_name(columns: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A name that comes again gets an underscore, so that no column is lost."""
    row: dict[str, Any] = {}
    for name, value in columns:
        while name in row:
            name += "_"
        row[name] = value
    return row


def _plain(value: Any) -> Any:
    match value:
        case dict():
            return {name: _plain(item) for name, item in value.items()}
        case list():
            return [_plain(item) for item in value]
        case str():
            return value
        case Decimal():
            return _exact(value)
        case float() if not math.isfinite(value):
            return str(value)
    return pydantic_core.to_jsonable_python(value, bytes_mode="hex", fallback=str)


def _exact(number: Decimal) -> int | float | str:
    """A number where every reader would keep its digits, and otherwise a string."""
    if not (number.is_finite() and math.isfinite(nearest := float(number))):
        return str(number)
    if number == number.to_integral_value():
        return int(number)
    return nearest if Decimal(repr(nearest)) == number else str(number)
