"""The tour's stops: what the model is to do at each, given a size."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import json

from benchmarks.features.commands import TOOLS
from benchmarks.features.tour.targets import DONE, orders

Call = tuple[str, dict[str, Any]]
Script = list[Call | str]

_PROSE = "The lamp of order A1001 arrived broken on 4 January, and cost 42.50. "
_CHARACTERS = (100, 30_000)


@dataclass(frozen=True)
class Stop:
    """A stop of the agent `tools` is one call, which can also be made directly.

    Each run is for a new customer, unless the stop names one. Before each, the server gets `pause_seconds` of rest.
    """

    script: Callable[[int], Script]
    sizes: tuple[int, ...]
    unit: str
    agent: str = "tools"
    customer: str | None = None
    pause_seconds: float = 0


def _text(characters: int) -> str:
    """No two are alike, or a call would be taken for a repeat."""
    return (f"{secrets.token_hex(4)} " + _PROSE * (characters // len(_PROSE) + 1))[:characters]


def _echo(tool: str, characters: int) -> Script:
    return [(tool, {"text": _text(characters)})]


def _email(characters: int) -> Script:
    return [("email", {"to": "staff@example.com", "subject": "A return", "text": _text(characters)})]


def _query(rows: int) -> Script:
    return [("query", {"query": f"SELECT id, item, total FROM orders ORDER BY total DESC LIMIT {rows}"})]


def _plan(steps: int) -> Script:
    script: Script = [("make_plan", {"steps": [_text(60) for _ in range(steps)]})]
    for _ in range(steps):
        script += [*_echo("http", 100), "That step is done."]
    return script[:-1]


def _delegation(sub_agents: int) -> Script:
    return [("delegate", {"task": json.encode(_echo("http", 100)).decode()}) for _ in range(sub_agents)]


def _memory(notes: int) -> Script:
    return [*(("save_memory", {"note": _text(200)}) for _ in range(notes)), ("search_memory", {"query": "broken lamp"})]


STOPS = {
    **{
        tool: Stop(partial(_echo, tool), _CHARACTERS, "characters", customer="regular")
        for tool in ("http", "openapi", "python", "sandbox", "command", "sql", "mcp", "mcp_stdio")
    },
    "mcp_stdio for new customers": Stop(partial(_echo, "mcp_stdio"), _CHARACTERS, "characters", pause_seconds=1),
    "email": Stop(_email, _CHARACTERS, "characters"),
    "a model's query": Stop(_query, (2, 1000), "rows"),
    "a long result": Stop(lambda rows: [("long_result", {"rows": rows})], (1000, 100_000), "rows"),
    "a result with errors and select": Stop(lambda rows: [("sifted_result", {"rows": rows})], (10, 100_000), "rows"),
    "three rules": Stop(lambda items: [("ruled", {"items": orders(items)})], (2, 4000), "items"),
    **{
        f"routing, {size}": Stop(lambda _: [("list_order_0", {})], (count,), "tools", f"routing_{count}")
        for size, count in zip(("few", "many"), TOOLS, strict=True)
    },
    "an input": Stop(lambda characters: [DONE, _text(characters)], (100, 900_000), "characters", "talking"),
    "an answer": Stop(lambda characters: [_text(characters) + DONE], (100, 100_000), "characters", "talking"),
    "a plan": Stop(_plan, (2, 20), "steps", "planning"),
    "delegation": Stop(_delegation, (2, 20), "sub-agents", "delegating"),
    "memory": Stop(_memory, (2, 100), "notes", "remembering"),
}
