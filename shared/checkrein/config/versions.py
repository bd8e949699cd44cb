"""The trial of one of an agent's versions: its share of new runs, and what has it withdrawn."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from checkrein.config.fields import Amount, Name, Seconds, Section

BASE = "base"
"""The version that an agent's own settings make."""

COMPARED_RUNS = 1000


def _fraction(value: object) -> float:
    """A bare 1 could mean one in a hundred or all, so the sign is required."""
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) *%", str(value).strip())) or float(match[1]) > 100:
        raise ValueError("this is not a percentage. Write it from 0% to 100%, like 10%")
    return float(match[1]) / 100


Share = Annotated[float, BeforeValidator(_fraction)]


class Thresholds(Section):
    """The first three are shares of the runs. `cost` is a run's mean, and `latency` its 95th percentile."""

    failures: Share = 0.2
    refusals: Share | None = None
    rejections: Share | None = None
    cost: Amount | None = None
    latency: Seconds | None = None


class Trial(Section):
    candidate: Name
    share: Share
    min_runs: Annotated[int, Field(ge=1, le=COMPARED_RUNS)] = 20
    withdraw_above: Thresholds = Thresholds()
