"""What a run's model saw, rebuilt from the run's record alone, and so redacted as that is."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from checkrein.resources import AuditRecord

_ANSWERS = ("model.replied", "model.replied_late", "model.failed")


class Prompt(Struct):
    """One request to the model. `answer` is the record of what came of it, and `tools` names those on offer."""

    answer: AuditRecord
    messages: list[dict[str, Any]]
    tools: list[str]


def prompts(timeline: Iterable[AuditRecord]) -> Iterator[Prompt]:
    """Each request of one run, in order. A record whose content has been erased adds nothing."""
    messages: list[dict[str, Any]] = []
    head: list[dict[str, Any]] = []
    tools: list[str] = []
    start = 1
    for record in sorted((each for each in timeline if each.stream == "planner"), key=lambda each: each.number):
        data = record.data or {}
        if record.type == "run.started" and "instructions" in data:
            system, user = (
                {"role": "system", "content": data["instructions"]},
                {"role": "user", "content": data["input"]},
            )
            messages, tools = [system, *data.get("history", ()), user], data["tools"]
        elif record.type == "prompt.extended":
            messages += data.get("messages", ())
        elif record.type == "prompt.compacted" and "head" in data:
            head, start = [data["head"]], data["start"]
        elif record.type == "prompt.tools_changed":
            tools = data.get("tools", tools)
        elif record.type in _ANSWERS:
            yield Prompt(record, [*messages[:1], *head, *messages[start:]], tools)
