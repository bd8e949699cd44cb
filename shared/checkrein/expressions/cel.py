"""CEL. An expression's names are checked at load, and one that cannot be computed raises InvalidInputError."""

import ast
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from checkrein.errors import InvalidInputError, suggest
from checkrein.expressions.arithmetic import FUNCTIONS, tokens, with_exact_arithmetic
from checkrein.values import parse_exact, to_json

if TYPE_CHECKING:
    import cel

_LOOPS = {"all", "exists", "exists_one", "map", "filter"}
_TYPES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"}
_FUNCTIONS = {
    *("size", "contains", "startsWith", "endsWith", "matches", "has", "type", "dyn"),
    *("int", "uint", "double", "string", "bytes", "timestamp", "duration"),
    *("getFullYear", "getMonth", "getDayOfYear", "getDayOfMonth", "getDate", "getDayOfWeek"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
}

_DURATION = re.compile(r"-?([\d.]+(h|m|s|ms|us|ns))+")
_BEFORE_A_VALUE = {"", "(", ",", "&&", "||", "?", ":"}
_AFTER_A_VALUE = {"", ")", ",", "&&", "||", "?", ":"}

# It logs each failed function call, which the caller reports anyway.
logging.getLogger("cel").setLevel(logging.CRITICAL)


class Mention(NamedTuple):
    """For `args.to.city == "Oslo"`: args, ["to", "city"] and "Oslo". With `is_searched` it was `"Oslo" in ...`."""

    variable: str
    chain: list[str]
    literal: Any
    is_searched: bool = False


def check_expression(source: str, known: Collection[str]) -> str:
    """Return `source` if it is CEL over the `known` names, and raise ValueError otherwise."""
    try:
        program = _compile(source)
    except ValueError as error:
        cause = str(error).partition("ERROR: <input>:")[2].partition("\n")[0].partition(" expecting")[0]
        raise ValueError(f"this is not valid CEL: {cause}") from None
    for name in sorted(variables(source) - set(known)):
        raise ValueError(f'"{name}" is not known here. {suggest(name, known)} A fixed text needs quotes')
    for name in program.functions():
        if name[0].isalpha() and name not in _FUNCTIONS:
            raise ValueError(f'there is no function "{name}". {suggest(name, _FUNCTIONS | _LOOPS)}')
    _check_times(source)
    return source


@cache
def variables(source: str) -> frozenset[str]:
    """The names that an expression needs to be given."""
    words = tokens(source)
    looping = {
        name
        for loop, bracket, name in zip(words, words[1:], words[2:], strict=False)
        if (loop in _LOOPS and bracket == "(")
    }
    return frozenset(_compile(source).variables()) - _TYPES - looping


def mentions(source: str) -> Iterator[Mention]:
    """Each place where a variable, or a loop's variable, is read."""
    words = ["", "", *tokens(source), "", "", "", ""]
    for start, word in enumerate(words):
        if not word.isidentifier() or words[start - 1] == ".":
            continue
        chain, at = [], start + 1
        while True:
            if words[at] == "." and words[at + 2] != "(":
                chain.append(words[at + 1])
                at += 2
            elif words[at] == "[" and words[at + 2] == "]" and isinstance(key := _literal(words[at + 1]), str):
                chain.append(key)
                at += 3
            else:
                break
        if words[at] in ("==", "!=") and words[at + 2] in _AFTER_A_VALUE and words[start - 1] in _BEFORE_A_VALUE:
            yield Mention(word, chain, _literal(words[at + 1]))
        else:
            yield Mention(
                word, chain, _literal(words[start - 2]) if words[start - 1] == "in" else None, is_searched=True
            )


def _literal(word: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(word, word))
    except ValueError, SyntaxError:
        return None


def _check_times(source: str) -> None:
    """The library reads these only when they are used, and reads "2h 30m" as 2h."""
    words = tokens(source)
    for name, _, argument in zip(words, words[1:], words[2:], strict=False):
        text = _literal(argument) if name == "duration" or name.startswith("get") else None
        if isinstance(text, str) and name in _FUNCTIONS and not (name == "duration" and _DURATION.fullmatch(text)):
            remedy = (
                'Write it in h, m, s and ms without spaces, like "720h" or "2h30m"'
                if name == "duration"
                else "Times are UTC"
            )
            raise ValueError(f"{name}({argument}) cannot be used. {remedy}")


class Scope:
    """Values by name, converted once for all the expressions that read them."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self._names = names
        self._converted: set[str] = set()

    @cached_property
    def _context(self) -> cel.Context:
        import cel

        return cel.Context({}, FUNCTIONS)

    def holds(self, condition: str) -> bool:
        if not isinstance(answer := self._run(condition), bool):
            raise InvalidInputError(f"`{condition}` must give true or false")
        return answer

    def value(self, source: str) -> Any:
        """A JSON value in canonical form."""
        return parse_exact(to_json(msgspec.to_builtins(self._run(source))))

    def values(self, sources: Mapping[str, str]) -> dict[str, Any]:
        return {name: self.value(source) for name, source in sources.items()}

    def _run(self, source: str) -> Any:
        try:
            for name in variables(source) - self._converted:
                self._context.add_variable(name, _within_64_bits(self._names[name]))
                self._converted.add(name)
            return _program(source).execute(self._context)
        except KeyError as error:
            raise InvalidInputError(f"`{source}` needs the field {error}, which is missing") from None
        except Exception as error:  # The library raises assorted built-in exceptions, whose text may quote the data.
            raise InvalidInputError(f"`{source}` cannot be computed from this data ({type(error).__name__})") from None


def _compile(source: str) -> cel.Program:
    import cel  # It brings a whole shell along, which a config without expressions need not wait for.

    return cel.compile(source)


@cache
def _program(source: str) -> cel.Program:
    return _compile(with_exact_arithmetic(source))


def _within_64_bits(value: Any) -> Any:
    """CEL would round a longer integer, and take two ids for one. As text it is exact, and no sum can use it."""
    if isinstance(value, dict):
        return {key: _within_64_bits(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_within_64_bits(item) for item in value]
    return str(value) if isinstance(value, int) and not -(2**63) <= value < 2**64 else value
