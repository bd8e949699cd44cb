"""The tools that a model is offered. They are always part of the whitelist, which the gate checks for itself."""

from collections.abc import Iterable
from functools import cache

from checkrein.config.schema import Agent, Config
from checkrein.config.tools.parameters import without
from checkrein.shell.step import encode
from checkrein_planner.routing.router import Router
from checkrein_planner.state import StoredRun

MAX_FOUND_TOOLS = 30

_WHILE_PLANNING = ("make_plan", "ask_requester")


class Toolbox:
    def __init__(self, config: Config, router: Router) -> None:
        self._tools, self.router = config.tools, router
        self._definition = cache(self._define)

    def offered(self, run: StoredRun, agent: Agent) -> list[str]:
        """What is added in the course of a run comes last, so that the start of the prompt stays the same."""
        if run.planning and agent.plan:
            return [name for name in self.usable(run, agent) if name in _WHILE_PLANNING]
        return self.usable(run, agent)

    def usable(self, run: StoredRun, agent: Agent) -> list[str]:
        names = agent.tools
        if agent.routing:
            builtin = [name for name in names if self._tools[name].builtin]
            names = [*builtin, *(name for name in run.found_tools if name in names)]
        allowed = [name for name in names if self._tools[name].is_for(run.mandate.roles)]
        if "read_result" in allowed and self._tools["read_result"].builtin:
            allowed.remove("read_result")
            allowed += ["read_result"] if run.has_cut_results else []
        return allowed

    def definitions(self, names: Iterable[str]) -> bytes:
        return b",".join(map(self._definition, names))

    def description(self, name: str) -> str:
        return self._tools[name].description or ""

    def search(self, run: StoredRun, agent: Agent, query: str) -> list[str]:
        """Find tools, and offer them from now on."""
        found = self.router.search(run.subject.agent, run.mandate.roles, query) if agent.routing else []
        add_found(run, agent, found := [name for name in found if name in agent.tools])
        return found

    def _define(self, name: str) -> bytes:
        """The model is shown no bound argument."""
        tool = self._tools[name]
        parameters = without(tool.parameters or {}, tool.bind)
        function = {"name": name, "description": tool.description or "", "parameters": parameters}
        return encode({"type": "function", "function": function})


def add_found(run: StoredRun, agent: Agent, names: list[str]) -> None:
    """Once there are too many, those that were found longest ago make way."""
    found = list(dict.fromkeys([*run.found_tools, *names]))
    surplus = len(found) - max(MAX_FOUND_TOOLS, 2 * agent.routing.top if agent.routing else 0)
    dropped = [name for name in found if name not in names][: max(0, surplus)]
    run.found_tools = [name for name in found if name not in dropped]
