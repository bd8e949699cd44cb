"""Jinja templates over `event`. A missing field is an error, never an empty place."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import minijinja

from checkrein.errors import InvalidInputError
from checkrein.values import to_json

_ONE_WORD = re.compile(r"[\w@.,:/+#$%-]{1,64}", re.ASCII)


def _environment(stands_bare: Callable[[str], bool]) -> minijinja.Environment:
    """What does not stand bare is printed as JSON."""
    return minijinja.Environment(
        undefined_behavior="strict",
        auto_escape_callback=lambda _: False,
        fuel=1_000_000,
        finalizer=lambda value: value if isinstance(value, str) and stands_bare(value) else to_json(value),
    )


_templates = _environment(lambda _: True)


def check_template(source: str, known: frozenset[str] = frozenset({"event"})) -> str:
    """Return `source` if it is a template over the `known` names, and raise ValueError otherwise."""
    try:
        _templates.add_template(source, source)
    except minijinja.TemplateError as error:
        raise ValueError(f"this is not a valid template: {error.detail}") from None
    if unknown := _templates.undeclared_variables_in_str(source) - {"range", "dict", "namespace", *known}:
        raise ValueError(f'"{min(unknown)}" is not known here. Use {" or ".join(sorted(known))}')
    return source


def check_summary(source: str) -> str:
    return check_template(source, frozenset({"args", "facts", "context"}))


def render(source: str, names: Mapping[str, Any]) -> str:
    """Fill in a checked template with plain data. Raises InvalidInputError if that lacks something which it names."""
    return _render(_templates, source, names)


def render_summary(source: str, names: Mapping[str, Any]) -> str:
    """As `render`, but text of more than a word is quoted, so that a model's words cannot pass for the template's."""
    return _render(_quoting(source), source, names)


@cache
def _quoting(source: str) -> minijinja.Environment:
    environment = _environment(lambda text: bool(_ONE_WORD.fullmatch(text)) or text in source)
    environment.add_template(source, source)
    return environment


def _render(environment: minijinja.Environment, source: str, names: Mapping[str, Any]) -> str:
    try:
        return environment.render_template(source, **names)
    except minijinja.TemplateError as error:
        raise InvalidInputError(f"the template failed: {error.detail or error.kind}") from None
