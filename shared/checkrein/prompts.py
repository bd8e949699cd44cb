"""What a run's model saw, rebuilt from the run's record alone, and so redacted as that is.

Nothing is recorded twice for this. A reply and a result are read from their own records, which have more to say only
where the model was shown something else: a reply's whole `message`, or a `call.told` beside a result.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from checkrein.resources import AuditRecord
from checkrein.values import to_json

_ANSWERS = ("model.replied", "model.replied_late", "model.failed")


class Prompt(Struct):
    """One request to the model. `answer` is the record of what came of it, and `tools` names those on offer.

    Calls bear the platform's ids. A provider is sent shorter ones.
    """

    answer: AuditRecord
    messages: list[dict[str, Any]]
    tools: list[str]


def prompts(timeline: Iterable[AuditRecord]) -> Iterator[Prompt]:
    """Each request of one run, in order. A record whose content has been erased adds nothing."""
    records = sorted((each for each in timeline if each.data), key=lambda each: (each.stream == "planner", each.number))
    told = {each.data["call_id"]: result for each in records if (result := _result(each))}
    messages: list[dict[str, Any]] = []
    head: list[dict[str, Any]] = []
    tools: list[str] = []
    start = 1
    for record in records:
        data = record.data
        if record.type in _ANSWERS:
            yield Prompt(record, [*messages[:1], *head, *messages[start:]], tools)
        if record.type == "run.started" and "instructions" in data:
            messages = [_said("system", data["instructions"]), *data.get("history", ()), _said("user", data["input"])]
            tools = data["tools"]
        elif record.type == "model.replied":
            messages += _turn(data, told)
        elif record.type == "prompt.extended":
            messages.append(_said("user", data["text"]))
        elif record.type == "prompt.compacted":
            head, start = [data["head"]], data["start"]
        elif record.type == "prompt.tools_changed":
            tools = data["tools"]


def _said(role: str, content: str | None) -> dict[str, Any]:
    return {"role": role, "content": content}


def _result(record: AuditRecord) -> object:
    data = record.data
    match record.type:
        case "call.succeeded":
            return {"ok": True, "result": data["result"]}
        case "call.failed" | "call.refused":
            return {"ok": False, "error": {"code": data["code"], "message": data["message"]}}
    return data["told"] if record.type == "call.told" else None


def _turn(reply: dict[str, Any], told: dict[str, object]) -> list[dict[str, Any]]:
    message, calls = reply.get("message") or _said("assistant", reply["content"] or None), reply["calls"]
    made = message.get("tool_calls") or [
        {"type": "function", "function": {"name": call["tool"], "arguments": call["arguments"]}} for call in calls
    ]
    ids = [call["call_id"] for call in calls]
    if calls:
        message = message | {"tool_calls": [each | {"id": id} for each, id in zip(made, ids, strict=True)]}
    return [message, *(_said("tool", to_json(told.get(id))) | {"tool_call_id": id} for id in ids)]
