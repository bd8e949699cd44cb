"""A finder looks for one kind of value in folded text. Each takes time in proportion to the text, whatever it holds."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import re2

Found = Iterator[tuple[int, int]]


class Finder(NamedTuple):
    """`hint` is an RE2 pattern that matches wherever `find` could find something, in a text or in JSON that holds it.

    `find` gets the text, and where the value starts: before that stands the name of its field, if it has one.
    A `labelled` value is known only by the words before it, so a run must remember it to know it elsewhere.
    """

    kind: str
    hint: str
    find: Callable[[str, int], Found]
    labelled: bool = False


def matching(pattern: str, check: Callable[[re.Match[str]], object] = bool) -> Callable[[str, int], Found]:
    """Find the last group that takes part in each match."""
    compiled = re.compile(pattern, re.ASCII)
    return lambda text, _: (match.span(match.lastindex or 0) for match in compiled.finditer(text) if check(match))


def by_pattern(kind: str, pattern: str) -> Finder:
    """A user's own pattern, which RE2 runs without backtracking."""
    compiled = re2.compile(pattern)

    def find(text: str, start: int) -> Found:
        for match in compiled.finditer(text[start:].encode(errors="replace").decode()):
            yield start + match.start(), start + match.end()

    # In JSON, a value has neighbours, and its quotes are escaped.
    return Finder(kind, "" if re.search(r'(?<!\[)\^|[$"]|\\[Az\\]', pattern) else pattern, find)


def by_value(kind: str, values: Collection[str]) -> Finder:
    """Values in their `comparable` form. A short one counts only where it is not part of a longer word or number."""

    def find(text: str, start: int) -> Found:
        text = text.lower()
        for value in values:
            place = text.find(value, start)
            while place >= 0:
                end = place + len(value)
                if len(value) >= 8 or not (_is_joined(text, place) or _is_joined(text, end)):
                    yield place, end
                place = text.find(value, end)

    pieces = (max(re.split(r"[^\w.-]", value), key=len)[:16] for value in values)
    return Finder(kind, f"(?i){'|'.join(map(re2.escape, pieces))}", find)


def _is_joined(text: str, place: int) -> bool:
    pair = text[max(0, place - 1) : place + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()
