"""Short digests of a tool's settings. A record carries them, and so tells which parts have changed since."""

from typing import NamedTuple

from pydantic_core import to_jsonable_python

from checkrein.config.schema import Tool
from checkrein.values import digest

# Redaction would take a row of digits for a telephone number.
_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_POLICY = ("level", "approvers", "quorum", "escalation", "roles", "facts", "rules", "caps")


class Marks(NamedTuple):
    arguments: str = ""
    repeats: str = ""
    rules: str = ""
    reach: str = ""
    """Of an email tool's recipients or a query tool's tables. Other tools have none."""

    @property
    def text(self) -> str:
        return ".".join(self).rstrip(".")


def marks_of(tool: Tool) -> Marks:
    rules = [getattr(tool, name) for name in _POLICY]
    reach = tool.email.to if tool.email else tool.sql and tool.sql.tables
    return Marks(
        mark(tool.parameters, tool.bind),
        mark(tool.effect, tool.repeatable, tool.once_per),
        mark(rules),
        mark(sorted(reach)) if reach else "",
    )


def mark(*settings: object) -> str:
    return digest(to_jsonable_python(settings))[:8].translate(_LETTERS)
