import os
from dataclasses import asdict, dataclass
from datetime import date, timedelta

from checkrein import ToolContext, ToolError, tool

calls = []


@dataclass
class Parcel:
    grams: int

    def __post_init__(self):
        self.made_on = os.uname().nodename


@tool
def due(ordered: date, days: int = 14) -> date:
    print("This is no part of the result.")
    return ordered + timedelta(days)


@tool
def weigh(parcel: Parcel) -> list[object]:
    return [parcel.grams, parcel.made_on]


@tool
async def whoami(call: ToolContext) -> object:
    return asdict(call)


@tool
def count() -> int:
    calls.append(None)
    return len(calls)


@tool
def decline() -> None:
    raise ToolError("The order is closed.", code="closed")


@tool
def crash() -> None:
    raise RuntimeError("for the log alone")
