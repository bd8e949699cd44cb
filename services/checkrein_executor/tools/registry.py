"""The tools that the config names, ready to be checked and run. Nothing is discovered."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jsonschema_rs

from checkrein.config.schema import Config, Tool
from checkrein.config.tools.parameters import compile_schema, find_faults
from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope, variables
from checkrein.protocols.outbound import Outbound
from checkrein.values import digest
from checkrein_executor.checks.marks import Marks, mark, marks_of
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.sandbox.site import Site
from checkrein_executor.sandbox.tools import process_runtime
from checkrein_executor.tools.answers import interpreted
from checkrein_executor.tools.email import EmailRuntime
from checkrein_executor.tools.python import PythonRuntime
from checkrein_executor.tools.runtime import Clock, Runtime
from checkrein_executor.tools.served import ServedRuntime
from checkrein_executor.tools.sql.runtimes import sql_runtime
from checkrein_executor.tools.web import Web


@dataclass(frozen=True)
class Registered:
    """`version` changes with schema, bindings, effect or target: with whatever gives arguments their meaning."""

    name: str
    settings: Tool
    version: str
    runtime: Runtime
    validator: jsonschema_rs.Validator

    def reads(self, variable: str) -> bool:
        """Whether any of its rules does."""
        return variable in self._variables

    @cached_property
    def _variables(self) -> set[str]:
        return {name for rule in self.settings.rules for name in variables(rule.when)}

    @cached_property
    def marks(self) -> Marks:
        return marks_of(self.settings)

    @cached_property
    def fact_marks(self) -> dict[str, str]:
        return {name: mark(fact) for name, fact in self.settings.facts.items()}

    def check(self, arguments: dict[str, Any]) -> None:
        """Raises InvalidInputError."""
        if faults := find_faults(self.validator, arguments):
            raise InvalidInputError(faults)
        self.runtime.check(arguments)

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        async for outcome in self.runtime.run(attempt):
            yield interpreted(outcome, self.settings.errors, self.settings.effect)

    def arguments_from(self, expressions: dict[str, str], scope: Scope) -> dict[str, Any]:
        """Compute and check the arguments of a read that the executor makes itself. Raises InvalidInputError."""
        arguments = scope.values(expressions | self.settings.bind)
        self.check(arguments)
        return arguments

    def fingerprint(self, arguments: dict[str, Any]) -> str:
        """The same for a call and its repeat. An argument that is bound to the call's own key never is."""
        unique = [name for name, source in self.settings.bind.items() if "call" in variables(source)]
        return digest(self.name, {name: value for name, value in arguments.items() if name not in unique})[:32]


def register_tools(config: Config, outbound: Outbound, clock: Clock) -> dict[str, Registered]:
    registry, site, web = {}, Site(config), Web(outbound, clock)
    for name, tool in config.tools.items():
        runtime = process_runtime(tool, site, clock) or web.runtime(tool) or _runtime(tool, site, clock)
        version = digest(tool.parameters, tool.bind, tool.effect, runtime.target)[:16]
        registry[name] = Registered(
            name, tool, version, runtime, compile_schema(tool.parameters or {}, discreet=bool(tool.bind))
        )
    return registry


def _runtime(tool: Tool, site: Site, clock: Clock) -> Runtime:
    if tool.is_served:
        return ServedRuntime(tool)
    if tool.mcp:
        from checkrein_executor.tools.mcp import McpRuntime  # It needs an extra, which is slow to load.

        return McpRuntime(tool.mcp, tool.effect, site, clock)
    if tool.sql:
        return sql_runtime(tool.sql, tool.effect, site.folder, clock)
    if tool.email:
        return EmailRuntime(tool.email, clock)
    assert tool.python, "loading the config checks that each tool has a kind"
    return PythonRuntime(tool.python, tool.effect, clock)
