"""What a benchmark yields, and how it is shown."""

import math
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil


class BenchmarkError(Exception):
    """The platform did not do the job, or broke a bound."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str

    def __str__(self) -> str:
        decimals = 0 if isinstance(self.value, int) or self.value >= 100 else 1 if self.value >= 10 else 2
        return f"{self.value:,.{decimals}f} {self.unit}"


def percentile_ms(seconds: Sequence[float], percent: int) -> float:
    return 1000 * sorted(seconds)[math.ceil(len(seconds) * percent / 100) - 1]


def hardware() -> str:
    described = Path("/proc/cpuinfo")
    lines = described.read_text().splitlines() if described.exists() else []
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    return f"{processor}, {psutil.cpu_count()} CPUs, {memory}, {platform.system()}, Python {platform.python_version()}"


def table(columns: Mapping[str, Sequence[Figure]]) -> str:
    """Markdown, with a column for each mode. The longest column sets the order of the rows."""
    cells = [{figure.name: str(figure) for figure in figures} for figures in columns.values()]
    names = dict.fromkeys(name for column in sorted(cells, key=len, reverse=True) for name in column)
    rows = [["", *columns], *([name, *(column.get(name, "") for column in cells)] for name in names)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    lines = ([name.ljust(widths[0]), *map(str.rjust, values, widths[1:], strict=True)] for name, *values in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
