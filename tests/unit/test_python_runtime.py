import sys
import time

import pytest

from checkrein import ToolError, tool
from checkrein.messages import Subject
from checkrein_executor.messages import Attempt
from checkrein_executor.tools.python import PythonRuntime


def numbered_error() -> None:
    raise ToolError("No such order.", code=404)


def finds_nothing() -> None:
    next(iter(()))


def exits() -> None:
    sys.exit(1)


def returns_no_json() -> object:
    return {"text": "\ud83d", "size": float("nan"), "thing": object()}


@pytest.mark.parametrize(
    ("function", "kind", "code"),
    [
        (numbered_error, "failed", "404"),
        (finds_nothing, "unknown", "tool_failed"),
        (exits, "unknown", "tool_failed"),
        (returns_no_json, "done", ""),
    ],
)
async def test_however_a_function_ends_it_has_one_outcome_that_can_be_stored(function, kind, code):
    runtime = PythonRuntime(f"{__name__}:{function.__name__}", "write", time.time)
    subject = Subject("run", "default", "shop", "support", "a" * 32)
    attempt = Attempt(subject, {}, "run.1.0", 1, "tool", {}, time.time(), time.time() + 30, "model")

    [outcome] = [each async for each in runtime.run(attempt)]

    assert (outcome.kind, outcome.code) == (kind, code)
    assert outcome.text.encode()


def test_a_generator_is_no_tool_since_calling_it_does_nothing():
    async def refund(order_id: str):
        yield order_id

    with pytest.raises(TypeError, match="yields"):
        tool(refund)
