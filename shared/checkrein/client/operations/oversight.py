"""Reading the platform as a whole: its agents, policy and figures."""

from typing import Literal

from checkrein.client.wire import Operation, Request, ask
from checkrein.resources import (
    AgentProfile,
    Identity,
    Page,
    Period,
    ToolPolicy,
    UsageTotal,
)


def me() -> Operation[Identity]:
    """Say who your token stands for."""
    return ask(Request(Identity, "GET", "/v1/me"))


def agents() -> Operation[Page[AgentProfile]]:
    """List the agents, with their tools and limits."""
    return ask(Request(Page[AgentProfile], "GET", "/v1/agents"))


def policies() -> Operation[Page[ToolPolicy]]:
    """List the tools, with what the gate asks of their calls."""
    return ask(Request(Page[ToolPolicy], "GET", "/v1/policies"))


def usage(
    *, by: Literal["agent", "principal", "tenant"] = "agent", since: float | str = "24h"
) -> Operation[Page[UsageTotal]]:
    """Add up what has been spent by the runs that started within `since`."""
    return ask(Request(Page[UsageTotal], "GET", "/v1/usage", query={"by": by, "since": since}))


def trend_of_runs(*, step: float | str = "1h", count: int = 24) -> Operation[Page[Period]]:
    """For each period, how many of the runs that started in it have each status, and their `tokens` and `cost`."""
    return ask(Request(Page[Period], "GET", "/v1/trends/runs", query={"step": step, "count": count}))


def trend_of_refusals(*, step: float | str = "1h", count: int = 24) -> Operation[Page[Period]]:
    """For each period, how many calls were `refused` in the runs that started in it."""
    return ask(Request(Page[Period], "GET", "/v1/trends/refusals", query={"step": step, "count": count}))


def trend_of_approvals(*, step: float | str = "1h", count: int = 24) -> Operation[Page[Period]]:
    """For each period, how many of its approvals were `decided`, and the `seconds` that those waited."""
    return ask(Request(Page[Period], "GET", "/v1/trends/approvals", query={"step": step, "count": count}))
