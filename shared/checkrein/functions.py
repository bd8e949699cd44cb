"""Typed Python functions as tools. The signature is the schema, and the docstring is the description."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

import pydantic

from checkrein.context import ToolContext
from checkrein.values import to_json


def tool[Function: Callable[..., Any]](function: Function) -> Function:
    """Check at import that a function can serve as a tool, and return it unchanged.

    This registers nothing: a function becomes a tool when checkrein.yaml names it. Raises TypeError if a parameter
    cannot be described to a model.
    """
    Signature(function).schema()
    return function


class Signature:
    """A function's parameters, split into the model's arguments and the platform's context."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{function.__name__} yields, so calling it would do nothing. Return a value")
        hints = get_type_hints(function, include_extras=True)
        self._context_names = []
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f'parameter "{name}" of {function.__name__} must be a named one with a type annotation')
            if hints[name] is ToolContext:
                self._context_names.append(name)
            else:
                default = ... if parameter.default is parameter.empty else parameter.default
                # An alias lets a parameter have a name that pydantic keeps for itself, such as `schema` or `copy`.
                fields[f"arg_{name}"] = (hints[name], default)
        settings = pydantic.ConfigDict(extra="forbid", alias_generator=lambda field: field.removeprefix("arg_"))
        self._arguments = pydantic.create_model(function.__name__, __config__=settings, **fields)

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = self._arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return schema

    def bind(self, arguments: Mapping[str, Any], context: ToolContext) -> dict[str, Any]:
        """Convert JSON arguments to the annotated types. Raises pydantic.ValidationError."""
        converted = self._arguments.model_validate_json(to_json(arguments))
        keywords = {field.removeprefix("arg_"): value for field, value in converted}
        return keywords | dict.fromkeys(self._context_names, context)
