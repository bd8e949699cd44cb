"""What the model is told of a Python function, the same inside a sandbox and outside."""

from typing import Any

import pydantic_core

from checkrein.values import parse_leniently, to_json


def refusal(error: pydantic_core.ValidationError) -> str:
    causes = (f"{'.'.join(map(str, mistake['loc']))}: {mistake['msg']}" for mistake in error.errors()[:5])
    return f"The arguments were refused: {'; '.join(causes)}."


def result_json(result: Any) -> str:
    """The effect has happened, so even a value that JSON cannot hold must give a result."""
    try:
        plain = pydantic_core.to_jsonable_python(result, bytes_mode="base64", inf_nan_mode="strings", fallback=str)
        return to_json(parse_leniently(to_json(plain)))
    except ValueError, RecursionError:
        return to_json(ascii(result))
