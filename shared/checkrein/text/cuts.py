"""Shortens text between values. Half an address or a card number would no longer be recognised, and so not masked."""

import re

MAX_GIVEN_UP_CHARACTERS = 100

_WORD = r"(?:[^\W\u2e80-\U0010ffff]|[\d@.+%'()=/\\-])"
_LAST_VALUE = re.compile(rf"(?:[A-Z\d()+-]++ )*+{_WORD}*+\Z")


def start_of(text: str, characters: int) -> str:
    """The text, or a start of it that is no longer than this. Only a very long word is cut in two."""
    return text if len(text) <= characters else without_fragment(text[:characters])


def without_fragment(start: str) -> str:
    """The start of a longer text, less the word or the groups of digits in which it ends."""
    earliest = max(0, len(start) - MAX_GIVEN_UP_CHARACTERS)
    last = _LAST_VALUE.search(start, earliest)
    return start[: last.start()] if last and last.start() > earliest else start
