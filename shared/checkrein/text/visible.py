"""Text for people to read, in a terminal or a notification. Nothing in it is hidden, and nothing in it acts."""

import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from checkrein.resources import Level, Panel

# Unicode counts these as letters, marks or symbols, yet they are drawn as nothing: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U0001d159\U000e0100-\U000e01ef]"
)
_BEYOND_ASCII = re.compile("[^ -~]")


def inert(text: str) -> str:
    """Show control, invisible and direction-changing characters as JSON escapes, so JSON text keeps its meaning."""
    return _BEYOND_ASCII.sub(lambda found: _visible(found[0]), text)


def who_decides(level: Level, panels: Iterable[Panel]) -> str:
    """Such as "2 of finance and 1 of legal or board"."""
    if level == "confirm":
        return "the requester"
    return " and ".join(f"{panel.quorum} of {' or '.join(panel.roles) or 'the approvers'}" for panel in panels)


def _visible(character: str) -> str:
    return character if character.isprintable() and not _BLANK.match(character) else json.dumps(character)[1:-1]
