"""The gate of a proposed config. It can run nothing, and can leave out the checks that a record gives no answer to."""

from collections import ChainMap
from collections.abc import AsyncIterator
from functools import cache
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.config.schema import Config, Tool
from checkrein.config.tools.parameters import compile_schema
from checkrein_executor.gate import Gate
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.registry import Registered
from checkrein_executor.tools.runtime import Runtime


class Omissions(NamedTuple):
    """Each check only tightens. So a call that is denied without these would be denied with them."""

    schema: bool
    repeats: bool
    caps: bool
    rules: frozenset[int]


class _Idle(Runtime):
    def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        raise AssertionError("a past call is judged, and never attempted")


class Gates:
    def __init__(self, config: Config) -> None:
        tools = {name: _registered(name, tool) for name, tool in config.tools.items()}
        self.whole = Gate(config, tools, Ed25519PrivateKey.generate().public_key())
        self.without = cache(self._without)

    def _without(self, name: str, omitted: Omissions) -> Gate:
        whole, tool = self.whole, self.whole.config.tools[name]
        rules = [
            rule.model_copy(update={"when": "false"}) if index in omitted.rules else rule
            for index, rule in enumerate(tool.rules)
        ]
        changes: dict[str, object] = {"rules": rules}
        if omitted.schema:
            changes["parameters"] = {"type": "object", "additionalProperties": True}
        if omitted.repeats:
            changes |= {"repeatable": True, "once_per": None}
        if omitted.caps:
            changes["caps"] = []
        lesser = {name: _registered(name, tool.model_copy(update=changes))}
        return Gate(whole.config, ChainMap(lesser, dict(whole.tools)), whole.permit_key)


def _registered(name: str, tool: Tool) -> Registered:
    return Registered(name, tool, "", _Idle(), compile_schema(tool.parameters or {}))
