"""Notices a model that is stuck: one that gets the same answer to the same call, or keeps failing with one tool."""

import re

from msgspec import json

from checkrein.values import digest
from checkrein_planner.state import StoredRun

MAX_REMEMBERED_CALLS = 16

_FAILURE = re.compile(r'\{"ok":false,"error":\{"code":"([^"]*)')
_NO_FAULT = (None, "skipped", "already_done", "cancelled")


def code_of(result: str) -> str | None:
    """Why a call did not work, if it did not."""
    failure = _FAILURE.match(result)
    return failure[1] if failure else None


def note_calls(run: StoredRun) -> None:
    run.marks = [(call.tool, _mark(call.arguments)) for call in run.unsent]


def note_results(run: StoredRun, results: list[str]) -> None:
    """Each call and each tool counts once in a turn, since the model had not yet seen how the first one went."""
    calls = list(zip(run.marks, results, strict=False))
    for mark in dict.fromkeys(digest(*call)[:12] for call in calls):
        run.repeats[mark] = run.repeats.pop(mark, 0) + 1
    failed = {tool for (tool, _), result in calls if code_of(result) not in _NO_FAULT}
    for tool in sorted(failed):
        run.tool_failures[tool] = run.tool_failures.pop(tool, 0) + 1
    for (tool, _), result in calls:
        if code_of(result) is None:
            run.tool_failures.pop(tool, None)
    run.marks = []
    for counts in (run.repeats, run.tool_failures):
        while len(counts) > MAX_REMEMBERED_CALLS:
            del counts[min(counts, key=counts.__getitem__)]


def _mark(arguments: str) -> str:
    try:
        return digest(json.decode(arguments))[:12]
    except ValueError, RecursionError:
        return digest(arguments)[:12]
