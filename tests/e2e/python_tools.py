"""The Python tools that checkrein.yaml names. They run inside the platform."""

import os
from dataclasses import asdict
from datetime import date, timedelta

import httpx

from checkrein import ToolContext, ToolError, tool


@tool
def due_date(ordered: date, days: int = 14) -> dict[str, str]:
    """Work out when an order is due."""
    return {"due": (ordered + timedelta(days=days)).isoformat()}


@tool
async def whoami(context: ToolContext) -> dict[str, object]:
    """Say who the call is for."""
    return asdict(context)


@tool
def crash() -> None:
    """Fail by accident."""
    raise RuntimeError("the password is hunter2")


@tool
def decline(code: str | None = None) -> None:
    """Fail on purpose."""
    raise ToolError("The order is closed.", **({"code": code} if code else {}))


@tool
def book(order_id: str) -> dict[str, str]:
    """Book a courier, however long that takes."""
    return httpx.post(f"{os.environ['WORLD_URL']}/api/book/{order_id}", timeout=None, trust_env=False).json()
