"""Arithmetic as people expect it: 50 / 4 is 12.5, 50 * 1.5 is 75, and 0.1 + 0.2 is 0.3.

CEL keeps whole and decimal numbers apart, and JSON does not say which one an amount is. So each arithmetic operator in
an expression is rewritten as a call of one of the exact functions here.
"""

import operator
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')
    | [bB]?(?:\"\"\"(?:\\.|.)*?\"\"\"|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | \d*\.?\d+[eE][-+]?\d+ | \d*\.\d+ | \w+ | && | \|\| | [<>=!]= | \S""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LOOSER = {",", "?", ":", "||", "&&", "==", "!=", "<", "<=", ">", ">=", "in"}
_SUMS = {"+": "exact_add", "-": "exact_subtract"}
_PRODUCTS = {"*": "exact_multiply", "/": "exact_divide", "%": "exact_remainder"}


def tokens(source: str) -> list[str]:
    return [token for token in _TOKEN.findall(source) if not token.startswith("//")]


def with_exact_arithmetic(source: str) -> str:
    """Rewrite an expression that is valid CEL."""
    return _bracketed(iter(tokens(source)))


def _bracketed(rest: Iterator[str]) -> str:
    """Rewrite up to the closing bracket. What stands in brackets counts as one item of the expression around it."""
    done: list[str] = []
    items: list[str] = []
    for token in rest:
        if token in _CLOSERS.values():
            break
        if token in _LOOSER:
            done += [_term(items), token]
            items = []
        else:
            items.append(token + _bracketed(rest) + _CLOSERS[token] if token in _CLOSERS else token)
    return " ".join([*done, _term(items)])


def _term(items: list[str]) -> str:
    """Split at the last of the loosest operators. A minus that follows another operator is a sign."""
    for functions in (_SUMS, _PRODUCTS):
        for at in range(len(items) - 1, 0, -1):
            if items[at] in functions and items[at - 1] not in _SUMS | _PRODUCTS:
                return f"{functions[items[at]]}({_term(items[:at])}, {_term(items[at + 1 :])})"
    return " ".join(items)


def _exact(operation: Callable[[Any, Any], Any], *, numbers_only: bool) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        are_numbers = [type(value) in (int, float) for value in (left, right)]
        if all(are_numbers):
            result = operation(Fraction(str(left)), Fraction(str(right)))
            return int(result) if result.denominator == 1 else float(result)
        if numbers_only or any(are_numbers) or isinstance(left, bool):
            raise TypeError("arithmetic needs two numbers")
        return operation(left, right)  # Texts, lists, times and durations.

    return apply


def _remainder(left: Fraction, right: Fraction) -> Fraction:
    """With the sign of the left side, as in CEL."""
    return left - right * int(left / right)


FUNCTIONS = {
    "exact_add": _exact(operator.add, numbers_only=False),
    "exact_subtract": _exact(operator.sub, numbers_only=False),
    "exact_multiply": _exact(operator.mul, numbers_only=True),
    "exact_divide": _exact(operator.truediv, numbers_only=True),
    "exact_remainder": _exact(_remainder, numbers_only=True),
}
