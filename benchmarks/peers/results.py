"""The outcome of a comparison, as it is saved and as it is printed."""

from dataclasses import dataclass
from statistics import median

from benchmarks.harness.figures import Figure, table
from benchmarks.peers.rows import ROWS, Round

OURS = "Checkrein"
MODE_TITLES = {"embedded": "Embedded", "kafka": "Five services on Kafka and PostgreSQL"}


@dataclass
class Result:
    mode: str
    title: str
    unit: str
    rounds: dict[str, list[Round]]

    def median(self, system: str) -> Figure:
        return Figure(self.title, median(each.figure for each in self.rounds[system]), self.unit)

    def lead_over(self, peer: str) -> float:
        """How many times as fast Checkrein is: the median of the ratios within each round."""
        pairs = zip(self.rounds[OURS], self.rounds[peer], strict=True)
        ratio = median(ours.figure / theirs.figure for ours, theirs in pairs)
        return ratio if self.unit == "runs/s" else 1 / ratio


@dataclass
class Comparison:
    hardware: str
    results: list[Result]

    def by_mode(self) -> dict[str, list[Result]]:
        groups = {title: [each for each in self.results if each.mode == mode] for mode, title in MODE_TITLES.items()}
        return {title: results for title, results in groups.items() if results}

    def __str__(self) -> str:
        return "\n\n".join([self.hardware, *(f"{title}\n\n{_table(each)}" for title, each in self.by_mode().items())])


def _table(results: list[Result]) -> str:
    columns: dict[str, list[Figure]] = {}
    for system in results[0].rounds:
        figures = columns[system] = []
        for result in results:
            rounds = result.rounds[system]
            figures += [result.median(system)]
            figures += [Figure(f"{result.title}: CPU per run", median(each.cpu_ms for each in rounds), "ms")]
            if result.title == ROWS["burst"].title:
                figures += [Figure(f"{result.title}: peak memory", max(each.peak_mb for each in rounds), "MB")]
    for peer in [system for system in columns if system != OURS]:
        columns[f"speed over {peer}'s"] = [Figure(each.title, each.lead_over(peer), "times") for each in results]
    return table(columns)
