"""What runs inside a Python tool's sandbox. Every import here delays a call, so the heavy ones wait until needed.

It prints an empty line when it is ready, reads one pickled request, and replies with a word and JSON. Nothing is
ever unpickled in the other direction.
"""

import json
import os
import pickle
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

import checkrein
from checkrein.context import ToolContext
from checkrein.errors import ToolError


def main(reference: str) -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)  # What the tool prints goes to the log.
    vars(checkrein)["tool"] = lambda function: function  # The executor has made its check, which needs pydantic.
    module, _, name = reference.partition(":")
    function = getattr(import_module(module), name)
    print(file=replies, flush=True)
    try:
        reply = f"done\n{_as_json(_call(function, *pickle.load(sys.stdin.buffer)))}"
    except ToolError as error:
        reply = f"failed\n{json.dumps([str(error), error.code])}"
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        reply = "raised\n"
    print(reply, end="", file=replies, flush=True)
    sys.stdout.flush()
    os._exit(0)  # Threads that the tool left behind must not hold up its result.


def _call(
    function: Callable[..., Any], keywords: dict[str, Any] | None, arguments: dict[str, Any], context: ToolContext
) -> object:
    result = function(**(_bind(function, arguments, context) if keywords is None else keywords))
    if not isinstance(result, Awaitable):
        return result
    import asyncio

    return asyncio.run(asyncio.wait_for(result, None))


def _bind(function: Callable[..., Any], arguments: dict[str, Any], context: ToolContext) -> dict[str, Any]:
    from pydantic import ValidationError

    from checkrein.functions import Signature
    from checkrein_executor.tools.returns import refusal

    try:
        return Signature(function).bind(arguments, context)
    except ValidationError as error:
        raise ToolError(refusal(error), code="invalid_arguments") from None


def _as_json(result: object) -> str:
    try:
        return json.dumps(result, allow_nan=False, ensure_ascii=False)
    except TypeError, ValueError, RecursionError:
        from checkrein_executor.tools.returns import result_json

        return result_json(result)
