"""Joins the fragments of a streamed reply into the message that the server would have sent whole."""

from collections import defaultdict
from typing import Any

from checkrein.values import parse_leniently

# These come whole, as often as the server likes. Any other text comes in pieces.
_LABELS = ("role", "type", "id", "format")
# These come in pieces from some servers, and whole each time from others.
_EITHER_WAY = ("name", "signature", "thought_signature")
_RUNNING_PARTS = ("text", "thinking")

Fragment = dict[str, Any]


def message_from(deltas: list[Fragment]) -> Fragment:
    """Raises LookupError, TypeError or AttributeError for fragments of the wrong shape."""
    message = _merged(deltas, without=("tool_calls", "channel"))
    fragments = [fragment for delta in deltas for fragment in delta.get("tool_calls") or ()]
    calls = [_merged(call, without=("index",)) for call in _by_call(fragments)]
    return {"content": None, **message, "tool_calls": calls}


def _by_call(fragments: list[Fragment]) -> list[list[Fragment]]:
    """A server may number its calls, give them ids, do both, or give them all the same."""
    calls: list[list[Fragment]] = []
    latest: dict[object, list[Fragment]] = {}
    for fragment in fragments:
        index, id = fragment.get("index"), fragment.get("id")
        call = latest.get((index, id)) if id else None
        if call is None:
            call = latest.get(index)
            if call is None or _starts_another(call, fragment):
                calls.append(call := [])
        call.append(fragment)
        latest[index] = latest[index, id] = call
    return calls


def _starts_another(call: list[Fragment], fragment: Fragment) -> bool:
    function, first = fragment.get("function") or {}, call[0].get("function") or {}
    if not (function.get("name") and first.get("name")):
        return False
    if fragment.get("id"):
        return True
    if function["name"] == first["name"] and not str(function.get("arguments")).lstrip().startswith("{"):
        return False
    so_far = _merged(call)["function"].get("arguments")
    if not so_far:
        return bool(function["name"] != first["name"] and function.get("arguments"))
    return not isinstance(so_far, str) or isinstance(parse_leniently(so_far), dict)


def _merged(fragments: list[Fragment], without: tuple[str, ...] = ()) -> Fragment:
    values = defaultdict(list)
    for fragment in fragments:
        for name, value in fragment.items():
            if value is not None and name not in without:
                values[name].append(value)
    return {name: _joined(name, each) for name, each in values.items()}


def _joined(name: str, values: list[Any]) -> Any:
    given = [value for value in values if value != ""] or [""]
    if name in _LABELS or (name in _EITHER_WAY and given.count(given[0]) == len(given)):
        return given[0]
    if all(isinstance(value, str) for value in given):
        # The two halves of a surrogate pair may have come apart.
        return "".join(given).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    if all(isinstance(value, dict) for value in given):
        return _merged(given)
    if all(isinstance(value, list | str) for value in given):
        lists = ([{"type": "text", "text": value}] if isinstance(value, str) else value for value in given)
        return _parts([part for each in lists for part in each])
    return given[-1]


def _parts(parts: list[Any]) -> list[Any]:
    runs: list[list[Any]] = []
    for part in parts:
        if runs and _continues(runs[-1][0], part):
            runs[-1].append(part)
        else:
            runs.append([part])
    return [_merged(run) if len(run) > 1 else run[0] for run in runs]


def _continues(first: Any, part: Any) -> bool:
    if not (isinstance(first, dict) and isinstance(part, dict)) or "data" in part:  # Encrypted blocks come whole.
        return False
    alike = all(first.get(name) == part.get(name) for name in ("type", "index"))
    return alike and ("index" in part or part.get("type") in _RUNNING_PARTS)
