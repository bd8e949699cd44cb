"""The tools that the config names, ready to be checked and run. Nothing is discovered."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import jsonschema_rs

from checkrein.config.parameters import compile_schema
from checkrein.config.schema import Config, Tool
from checkrein.errors import InvalidInputError
from checkrein.outbound import Outbound
from checkrein.values import digest
from checkrein_executor.tools.http import HttpRuntime
from checkrein_executor.tools.python import PythonRuntime
from checkrein_executor.tools.runtime import Clock, Runtime


@dataclass(frozen=True)
class Registered:
    """`version` changes with the schema, the effect or the target: with whatever gives arguments their meaning."""

    settings: Tool
    version: str
    runtime: Runtime
    validator: jsonschema_rs.Validator

    def check(self, arguments: dict[str, Any]) -> None:
        """Raises InvalidInputError."""
        if not self.validator.is_valid(arguments):
            errors = islice(self.validator.iter_errors(arguments), 5)
            causes = (": ".join((*map(str, error.instance_path), error.message))[:300] for error in errors)
            raise InvalidInputError("; ".join(causes))
        self.runtime.check(arguments)


def register_tools(config: Config, outbound: Outbound, clock: Clock) -> dict[str, Registered]:
    registry = {}
    for name, tool in config.tools.items():
        runtime = _runtime(tool, outbound, clock)
        version = digest(tool.parameters, tool.effect, runtime.target)[:16]
        registry[name] = Registered(tool, version, runtime, compile_schema(tool.parameters or {}))
    return registry


def _runtime(tool: Tool, outbound: Outbound, clock: Clock) -> Runtime:
    if tool.http:
        return HttpRuntime(tool.http, tool.effect, outbound, clock)
    assert tool.python, "loading the config checks that each tool has a kind"
    return PythonRuntime(tool.python, tool.effect, clock)
