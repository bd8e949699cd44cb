"""Numbers for Prometheus, kept in plain dictionaries so that counting costs a run next to nothing.

A label's value is a name from the config or a word of the platform's own, so the number of series is bounded.
"""

from bisect import bisect_left
from collections import defaultdict

Labels = tuple[str, ...]

WORK_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120)
WAIT_SECONDS = (0.1, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600)


class Metric:
    def __init__(self, name: str, meaning: str, *labels: str) -> None:
        self.name, self.meaning, self.labels = name, meaning, labels
        self.values: defaultdict[Labels, float] = defaultdict(float)


class Counter(Metric):
    """What this process has committed since it started."""

    def add(self, *labels: str, amount: float = 1) -> None:
        self.values[labels] += amount


class Gauge(Metric):
    """Measured anew at each scrape. It is absent, not stale, while it cannot be measured."""

    def set(self, *labels: str, to: float) -> None:
        self.values[labels] = to


class Histogram(Metric):
    """`values` holds the sums. `counts` has a place for each bound, and a last one for all above them."""

    def __init__(self, name: str, meaning: str, *labels: str, bounds: tuple[float, ...]) -> None:
        super().__init__(name, meaning, *labels)
        self.bounds = bounds
        self.counts: defaultdict[Labels, list[int]] = defaultdict(lambda: [0] * (len(bounds) + 1))

    def add(self, *labels: str, seconds: float) -> None:
        self.values[labels] += max(0.0, seconds)
        self.counts[labels][bisect_left(self.bounds, seconds)] += 1


RECORDS = Counter("checkrein_records_total", "Audit records that were made for runs.", "service", "type")
