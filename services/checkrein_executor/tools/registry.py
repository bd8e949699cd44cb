"""The tools that the config names, ready to be checked and run. Nothing is discovered."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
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
from checkrein_executor.tools.answers import interpreted
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.runtime import Clock, Runtime
from checkrein_executor.tools.served import ServedRuntime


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
    registry, means = {}, Means(config, outbound, clock)
    for name, tool in config.tools.items():
        runtime = runtime_of(tool, means)
        version = digest(tool.parameters, tool.bind, tool.effect, runtime.target)[:16]
        validator = compile_schema(tool.parameters or {}, discreet=bool(tool.bind))
        registry[name] = Registered(name, tool, version, runtime, validator)
    return registry


def runtime_of(tool: Tool, means: Means) -> Runtime:
    """A kind's module is imported only if the config uses it, since some need an extra or are slow to load."""
    if tool.is_served:
        return ServedRuntime(tool)
    [kind] = tool.kinds
    runtime: Runtime = import_module(f"checkrein_executor.tools.{kind}").runtime(tool, means)
    return runtime
