"""`errors` and `select`, the same for every kind of tool. Only the tool's own answer can prove what happened."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec.structs import replace

from checkrein.config.fields import EffectKind
from checkrein.config.tools.answers import UNANSWERED, KnownError
from checkrein.errors import InvalidInputError
from checkrein.expressions.arithmetic import tokens
from checkrein.expressions.cel import Scope
from checkrein.values import parse_leniently, to_json
from checkrein_executor.messages import Outcome


def interpreted(outcome: Outcome, errors: Sequence[KnownError], effect: EffectKind) -> Outcome:
    """The outcome as the first of `errors` that applies has it."""
    known = _first_that_applies(errors, outcome)
    if known is None:
        return outcome
    kind = outcome.kind
    if known.nothing_happened is not None and outcome.code not in UNANSWERED and not outcome.still_running:
        kind = "failed" if known.nothing_happened else "unknown"
    elif kind == "done":  # An error inside a success says nothing of how far the call got.
        kind = "failed" if effect == "read" else "unknown"
    return replace(outcome, kind=kind, text=known.message, code=known.new_code or outcome.code or "tool_error")


def _first_that_applies(errors: Sequence[KnownError], outcome: Outcome) -> KnownError | None:
    fitting = [each for each in errors if each.status in (None, outcome.status) and each.code in (None, outcome.code)]
    scope = None
    for known in fitting:
        if known.when is None:
            return known
        if not outcome.is_partial:
            scope = scope or _scope(outcome, [each.when for each in fitting if each.when])
            with suppress(InvalidInputError):  # Most answers lack the fields of an error.
                if scope.holds(known.when):
                    return known
    return None


def _scope(outcome: Outcome, conditions: list[str]) -> Scope:
    """CEL copies all that it is given, so of a body that is only read by field it gets just those that are named."""
    body = parse_leniently(outcome.text if outcome.body is None else outcome.body)
    if isinstance(body, dict) and all(map(_reads_by_field, conditions)):
        body = {name: value for name, value in body.items() if any(name in each for each in conditions)}
    return Scope({"status": outcome.status, "code": outcome.code, "body": body})


@cache
def _reads_by_field(condition: str) -> bool:
    words = [*tokens(condition), "", "", ""]
    return all(words[at + 1] == "." and words[at + 3] != "(" for at, word in enumerate(words) if word == "body")


def selected(result: bytes, paths: Sequence[str] | None) -> bytes:
    """The fields of a JSON result that these dotted paths lead to, in its own shape."""
    if paths is None:
        return result
    wanted = [path.split(".") for path in (*paths, "truncated", "incomplete")]  # A part must not pass for the whole.
    return to_json(_pruned(parse_leniently(result.decode()), _tree(wanted))).encode()


def _tree(paths: list[list[str]]) -> dict[str, Any] | None:
    """The names to keep, each with those beneath it. None keeps everything."""
    if [] in paths:
        return None
    return {name: _tree([rest for first, *rest in paths if first == name]) for name in {path[0] for path in paths}}


def _pruned(value: Any, tree: dict[str, Any] | None) -> Any:
    if tree is None or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_pruned(item, tree) for item in value]
    return {name: _pruned(item, tree[name]) for name, item in value.items() if name in tree}
