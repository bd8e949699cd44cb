"""The Berkeley Function Calling Leaderboard's questions, with all their tools pooled on one whitelist."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_FILES = ("BFCL_v4_multiple.json", "BFCL_v4_live_simple.json")
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


@dataclass(frozen=True)
class Question:
    text: str
    tool: str


def pooled(folder: Path) -> tuple[dict[str, Any], list[Question]]:
    """The `tools` of a config, and the questions. Of several tools with one name, the first stands."""
    tools: dict[str, Any] = {}
    questions = []
    for file in _FILES:
        for case, answer in zip(_lines(folder / file), _lines(folder / "possible_answer" / file), strict=True):
            for function in case["function"]:
                tool = {"description": function["description"], "parameters": _json_schema(function["parameters"])}
                tools.setdefault(_tool_name(function["name"]), tool)
            text = " ".join(message["content"] for message in case["question"][0] if message["role"] == "user")
            questions.append(Question(" ".join(text.split()), _tool_name(*answer["ground_truth"][0])))
    return tools, questions


def _lines(file: Path) -> list[Any]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def _tool_name(name: str) -> str:
    return name.replace(".", "_")


def _json_schema(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    schema = {key: _json_schema(item) for key, item in value.items() if (key, item) != ("type", "any")}
    return schema | {"type": _TYPES.get(kind, kind)} if isinstance(kind := schema.get("type"), str) else schema
