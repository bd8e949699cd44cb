"""Jinja templates over `event`. A missing field is an error, never an empty place."""

from collections.abc import Mapping
from typing import Any

import minijinja

from checkrein.errors import InvalidInputError
from checkrein.values import to_json

_templates = minijinja.Environment(
    undefined_behavior="strict",
    auto_escape_callback=lambda _: False,
    fuel=1_000_000,
    finalizer=lambda value: value if isinstance(value, str) else to_json(value),
)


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
    try:
        return _templates.render_template(source, **names)
    except minijinja.TemplateError as error:
        raise InvalidInputError(f"the template failed: {error.detail or error.kind}") from None
