"""The one way to the terminal. Whoever wrote a text, it cannot move the cursor, hide a character or forge a line."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

# Unicode counts these as letters, marks or symbols, yet they are drawn as nothing: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U0001d159\U000e0100-\U000e01ef]"
)
_BEYOND_ASCII = re.compile("[^ -~]")


def inert(text: str) -> str:
    """Show control, invisible and direction-changing characters as JSON escapes, so JSON text keeps its meaning."""
    return _BEYOND_ASCII.sub(lambda found: _visible(found[0]), text)


def say(*lines: str) -> None:
    """Print each argument as exactly one line."""
    for line in lines:
        print(inert(line), flush=True)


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
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def fields(values: Mapping[str, str | None]) -> list[str]:
    """Align names and values, without the empty ones. A value's further lines are indented under its first."""
    return table(
        ("" if number else name, line)
        for name, value in values.items()
        if value
        for number, line in enumerate(value.split("\n"))
    )


def _visible(character: str) -> str:
    return character if character.isprintable() and not _BLANK.match(character) else json.dumps(character)[1:-1]
