from importlib import import_module

import pytest

from checkrein.config.loading import needed_by
from checkrein.config.schema import KINDS


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"agent", "builtin"}))
def test_a_kind_that_the_config_takes_has_a_runtime(kind):
    assert callable(import_module(f"checkrein_executor.tools.{kind}").runtime)


@pytest.mark.parametrize("key", ["http", "command", "sandbox", "sql", "email", "mcp"])
def test_only_the_executor_reads_how_a_tool_runs(key):
    data = {"tools": {"it": {key: "${SECRET}"}}}
    assert needed_by(["executor"], data)["tools"]["it"][key] == "${SECRET}"
    assert needed_by(["planner"], data)["tools"]["it"][key] is None
