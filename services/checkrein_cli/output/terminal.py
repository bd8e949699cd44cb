"""The one way to the terminal. Whoever wrote a text, it cannot move the cursor, hide a character or forge a line."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from checkrein.text.visible import inert


def say(*lines: str) -> None:
    """Print each argument as exactly one line."""
    for line in lines:
        print(inert(line), flush=True)


def say_part(text: str) -> None:
    """Add to the line, and leave it open."""
    print(inert(text), end="", flush=True)


def warn(*lines: str) -> None:
    """Like `say`, on standard error."""
    for line in lines:
        print(inert(line), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    """Print plain data or one of the API's resources as one line of ASCII."""
    from msgspec import to_builtins  # Kept out of the start-up of `--help`.

    say(json.dumps(to_builtins(value)))


def table(rows: Iterable[Sequence[str]]) -> list[str]:
    """Align cells in columns."""
    cells = [[inert(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells]


def fields(values: Mapping[str, str | None]) -> list[str]:
    """Align names and values, without the empty ones. A value's further lines are indented under its first."""
    return table(
        ("" if number else name, line)
        for name, value in values.items()
        if value
        for number, line in enumerate(value.split("\n"))
    )
