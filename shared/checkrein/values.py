"""JSON from outside.

What is about to be acted on is read exactly or refused, so that what is shown is what runs. What has already
happened is repaired and never refused.
"""

import hashlib
import json
import math
from decimal import Decimal
from typing import Any, NoReturn

import msgspec

from checkrein.errors import InvalidInputError

MAX_DEPTH = 64
MAX_ARGUMENT_CHARACTERS = 256_000
MAX_RESULT_BYTES = 32_000

_GROUPS = (dict, list)
_canonical = msgspec.json.Encoder(order="sorted")


def parse_exact(text: str | bytes) -> Any:
    """Read JSON into its one canonical form, in which 10.0 is 10 and integers keep every digit.

    Raises InvalidInputError for anything that could not be stored and shown exactly as it was written.
    """
    try:
        text = text if isinstance(text, str) else text.decode("utf-8-sig")
        if _too_deep(value := _exact.decode(text), text):
            raise RecursionError
        _canonical.encode(value)
    except RecursionError:
        raise InvalidInputError(f"it is nested more than {MAX_DEPTH} levels deep") from None
    except UnicodeError:
        raise InvalidInputError("it holds text that is not valid UTF-8") from None
    except ArithmeticError:
        raise InvalidInputError("it holds a number that is out of range") from None
    except ValueError as error:
        raise InvalidInputError(f"it is not valid JSON ({error})") from None
    return value


def parse_arguments(text: str) -> dict[str, Any]:
    """Read a call's arguments as a model wrote them. Raises InvalidInputError."""
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        raise InvalidInputError(f"it is over {MAX_ARGUMENT_CHARACTERS:,} characters long")
    if not isinstance(arguments := parse_exact(text), dict):
        raise InvalidInputError("it is not a JSON object")
    return arguments


def parse_leniently(text: str) -> Any:
    """Read what a tool or a model server answered: as JSON where it is JSON, and otherwise as text."""
    try:
        value = _decoded(text.removeprefix("\ufeff"))
    except ValueError, RecursionError:
        return text
    return text if _too_deep(value, text) else value


def to_json(value: Any) -> str:
    """Write a value as JSON that every later reader accepts."""
    return repaired(_plain.encode(value))


def as_text(value: Any) -> str:
    """A string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else to_json(value)


def repaired(text: str) -> str:
    """A lone surrogate, which UTF-8 cannot hold, becomes a question mark."""
    return text.encode(errors="replace").decode()


def digest(*parts: Any) -> str:
    """Hash values that are in canonical form, whatever the order of their keys."""
    return hashlib.sha256(_canonical.encode(parts)).hexdigest()


def _exact_number(text: str) -> int | float:
    nearest, written = float(text), Decimal(text)
    if math.isfinite(nearest) and written == written.to_integral_value():
        return int(written)
    if Decimal(repr(nearest)) != written:
        raise InvalidInputError(f"the number {text[:40]} cannot be kept exactly; round it, or send it as a string")
    return nearest


def _no_constant(name: str) -> NoReturn:
    raise InvalidInputError(f"{name} is not a JSON number")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise InvalidInputError("an object has the same key twice")
    return found


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:  # It may be JSON but for NaN, a huge number, a raw line break or a lone surrogate.
        return _lenient.decode(text)


def _finite_or_text(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


def _too_deep(value: Any, text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        groups = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, _GROUPS)]
        if not groups:
            return False
        level = [item for group in groups for item in group]
    return True


_exact = json.JSONDecoder(parse_float=_exact_number, parse_constant=_no_constant, object_pairs_hook=_unique_keys)
_lenient = json.JSONDecoder(parse_float=_finite_or_text, parse_constant=str, strict=False)
_plain = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def count_values(node: object, counted: dict[int, int]) -> int:
    """How many there would be with every YAML alias written out. `counted` lets each anchor be walked only once."""
    if not isinstance(node, dict | list):
        return 1
    if id(node) not in counted:
        children = node.values() if isinstance(node, dict) else node
        counted[id(node)] = 1 + sum(count_values(child, counted) for child in children)
    return counted[id(node)]
