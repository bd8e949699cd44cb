"""The runtime of built-in tools and sub-agents, which reach nothing outside the platform."""

from collections.abc import AsyncIterator

from checkrein.config.schema import Tool
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.runtime import Runtime


class ServedRuntime(Runtime):
    def __init__(self, tool: Tool) -> None:
        self.target = tool.builtin, tool.agent

    def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        raise AssertionError("such a call is handed over, and never attempted")
