"""The two small languages of the config: CEL for values and conditions, and templates for text.

Both are checked when the file is loaded, and both see plain data only.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import cel
import minijinja

from checkrein.errors import InvalidInputError
from checkrein.values import parse_exact, to_json

_LOOP_VARIABLE = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*(\w+)")
_TYPE_NAMES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"}

_compile = cache(cel.compile)
_templates = minijinja.Environment(
    undefined_behavior="strict",
    fuel=1_000_000,
    finalizer=lambda value: value if isinstance(value, str) else to_json(value),
)


def check_expression(source: str, known: set[str]) -> str:
    """Return `source` if it is CEL over the `known` names, and raise ValueError otherwise."""
    try:
        used = set(_compile(source).variables())
    except ValueError as error:
        raise ValueError(f"this is not valid CEL: {str(error).partition('ERROR: <input>:')[2][:80]}") from None
    _check_names(used - _TYPE_NAMES - set(_LOOP_VARIABLE.findall(source)), known)
    return source


def check_template(source: str) -> str:
    """Return `source` if it is a template over `event`, and raise ValueError otherwise."""
    try:
        _templates.add_template(source, source)
    except minijinja.TemplateError as error:
        raise ValueError(f"this is not a valid template: {error.detail}") from None
    _check_names(_templates.undeclared_variables_in_str(source) - {"range", "dict", "namespace"}, {"event"})
    return source


def evaluate(source: str, names: Mapping[str, Any]) -> Any:
    """Compute a JSON value in canonical form. Raises InvalidInputError if the data does not fit the expression."""
    program = _compile(source)
    try:
        return parse_exact(to_json(program.execute({name: names[name] for name in program.variables() & names.keys()})))
    except KeyError as error:
        raise InvalidInputError(f"`{source}` needs the field {error}, which is missing") from None
    except Exception as error:  # The library raises assorted built-in exceptions, whose text may quote the data.
        raise InvalidInputError(f"`{source}` cannot be computed from this data ({type(error).__name__})") from None


def holds(condition: str, names: Mapping[str, Any]) -> bool:
    answer = evaluate(condition, names)
    if not isinstance(answer, bool):
        raise InvalidInputError(f"`{condition}` must give true or false")
    return answer


def render(source: str, event: Mapping[str, Any]) -> str:
    """Fill in a checked template. Raises InvalidInputError if the event lacks something that it names."""
    try:
        return _templates.render_template(source, event=event)
    except minijinja.TemplateError as error:
        raise InvalidInputError(f"the input template failed: {error.detail or error.kind}") from None


def _check_names(used: set[str], known: set[str]) -> None:
    if unknown := used - known:
        raise ValueError(f'"{min(unknown)}" is not known here. Use {" or ".join(sorted(known))}, or quote a fixed text')
