"""Checked output. An answer that does not fit the agent's schema goes back for repair, and never completes a run."""

import json
import re
from functools import lru_cache
from typing import Any

from jsonschema_rs import Draft202012Validator

from checkrein.config.tools.parameters import find_faults
from checkrein.errors import InvalidInputError
from checkrein.values import parse_exact, to_json

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def instructions(schema: dict[str, Any]) -> str:
    return f"Your final answer must be JSON alone, with no other text, and fit this JSON Schema: {to_json(schema)}"


def repair_request(schema: dict[str, Any], faults: str) -> str:
    return f"That answer was refused: {faults}. {instructions(schema)}"


def checked(schema: dict[str, Any], answer: str) -> str:
    """The answer as plain JSON, without a code fence. Raises InvalidInputError."""
    fenced = _FENCE.fullmatch(answer.strip())
    value = parse_exact(fenced[1] if fenced else answer)
    if faults := find_faults(_validator(to_json(schema)), value):
        raise InvalidInputError(faults)
    return to_json(value)


@lru_cache(256)
def _validator(schema: str) -> Draft202012Validator:
    return Draft202012Validator(json.loads(schema), offline=True, validate_formats=True)
