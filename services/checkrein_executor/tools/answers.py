"""`errors` and `select`, the same for every kind of tool. Only the tool's own answer can prove what happened."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from checkrein.config.fields import EffectKind
from checkrein.config.tools.answers import UNANSWERED, KnownError
from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.values import parse_leniently, to_json
from checkrein_executor.messages import Outcome


def interpreted(outcome: Outcome, errors: Sequence[KnownError], effect: EffectKind) -> Outcome:
    """The outcome as the first of `errors` that applies has it."""
    known = next((each for each in errors if _applies(each, outcome)), None)
    if known is None:
        return outcome
    kind = outcome.kind
    if known.nothing_happened is not None and outcome.code not in UNANSWERED and not outcome.still_running:
        kind = "failed" if known.nothing_happened else "unknown"
    elif kind == "done":  # An error inside a success says nothing of how far the call got.
        kind = "failed" if effect == "read" else "unknown"
    return replace(outcome, kind=kind, text=known.message, code=known.new_code or outcome.code or "tool_error")


def _applies(known: KnownError, outcome: Outcome) -> bool:
    if known.status not in (None, outcome.status) or known.code not in (None, outcome.code):
        return False
    if known.when is None:
        return True
    if outcome.is_partial:
        return False
    body = parse_leniently(outcome.text if outcome.body is None else outcome.body)
    try:
        return Scope({"status": outcome.status, "code": outcome.code, "body": body}).holds(known.when)
    except InvalidInputError:  # Most answers lack the fields of an error.
        return False


def selected(result: bytes, paths: Sequence[str] | None) -> bytes:
    """The fields of a JSON result that these dotted paths lead to, in its own shape."""
    if paths is None:
        return result
    wanted = [path.split(".") for path in (*paths, "truncated", "incomplete")]  # A part must not pass for the whole.
    return to_json(_pruned(parse_leniently(result.decode()), wanted)).encode()


def _pruned(value: Any, paths: list[list[str]]) -> Any:
    if [] in paths or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_pruned(item, paths) for item in value]
    below = {name: [rest for first, *rest in paths if first == name] for name in value}
    return {name: _pruned(value[name], rest) for name, rest in below.items() if rest}
