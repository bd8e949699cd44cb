"""The geometry of the charts, in percent of their box. The templates draw it as SVG."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from checkrein.resources import Period
from checkrein_gateway.console.story import Round

MIN_VISIBLE_PERCENT = 0.6


@dataclass(slots=True)
class Span:
    kind: str
    start: float
    length: float


@dataclass(slots=True)
class Column:
    time: datetime
    value: float
    parts: dict[str, float]
    spans: list[Span]


@dataclass(slots=True)
class Chart:
    """`top` is the value at the upper edge, and `sums` has each kind's total."""

    columns: list[Column]
    top: float
    total: float
    sums: dict[str, float]


def bars(periods: list[Period], parts_of: Callable[[dict[str, float]], dict[str, float]]) -> Chart:
    """A column for each period, in which its parts are stacked."""
    stacks = [parts_of(period.figures) for period in periods]
    top = _round_up(max(sum(parts.values()) for parts in stacks))
    columns = [
        Column(period.start, sum(parts.values()), parts, _laid_out(parts.items(), 0, top))
        for period, parts in zip(periods, stacks, strict=True)
    ]
    sums = {kind: sum(parts[kind] for parts in stacks) for kind in stacks[0]}
    return Chart(columns, top, sum(sums.values()), sums)


def waterfall(rounds: list[Round]) -> list[list[Span]]:
    """A lane for each round. A wait of hours would leave no room for the work, so it is drawn shorter than it was."""
    longest_wait = sum(each.model_seconds + each.call_seconds - each.wait_seconds for each in rounds) / 2
    lanes = [
        {
            "model": each.model_seconds,
            "wait": min(each.wait_seconds, longest_wait or 1),
            "trouble" if each.trouble else "tool": each.call_seconds - each.wait_seconds,
        }
        for each in rounds
    ]
    *starts, total = accumulate((sum(lane.values()) for lane in lanes), initial=0.0)
    return [_laid_out(lane.items(), start, total) for lane, start in zip(lanes, starts, strict=True)]


def _laid_out(parts: Iterable[tuple[str, float]], start: float, whole: float) -> list[Span]:
    spans = []
    for kind, size in parts:
        if size > 0:
            length = max(100 * size / whole, MIN_VISIBLE_PERCENT)
            spans.append(Span(kind, round(min(100 * start / whole, 100 - length), 1), round(length, 1)))
            start += size
    return spans


def _round_up(value: float) -> float:
    if value <= 0:
        return 1
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= value)
