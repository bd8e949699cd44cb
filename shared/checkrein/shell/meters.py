"""Amounts over a sliding window of time: for rates, budgets and caps alike. A total may err high, and never low."""

import math
from decimal import Decimal

from msgspec import Struct, field

from checkrein.shell.state import State

# An amount leaves the window together with its slice, so up to a fiftieth of the window late.
SLICES = 50


class Tally(Struct, omit_defaults=True):
    slices: dict[float, Decimal] = field(default_factory=dict)
    """The amounts, by the time at which they stop counting."""

    def total(self, now: float) -> Decimal:
        return sum((amount for until, amount in self.slices.items() if until > now), Decimal())

    def add(self, amount: Decimal, *, at: float, window: float) -> None:
        """To take an amount back, add its negative at the same time."""
        width = window / SLICES
        until = round(math.floor(at / width + 1) * width + window, 3)
        self.slices = {later: kept for later, kept in self.slices.items() if later > at}
        self.slices[until] = self.slices.get(until, Decimal()) + amount

    def shorten(self, now: float, window: float) -> None:
        """Forget what was counted under a longer window than this one."""
        latest = now + window * (1 + 2 / SLICES) + 0.001
        self.slices = {until: amount for until, amount in self.slices.items() if until <= latest}

    def falls_at(self, now: float) -> float:
        return min((until for until in self.slices if until > now), default=now)


class Meter(State):
    tally: Tally = field(default_factory=Tally)
