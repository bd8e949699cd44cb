"""What an evaluation found. `--json` prints a Report, and `--baseline` reads one."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct, field, json

from checkrein.errors import InvalidInputError

Verdict = Literal["passed", "failed", "skipped"]


class Take(Struct):
    """One run of a case. `story` tells of each call that was proposed, and `ran` names those that ran."""

    faults: list[str]
    status: str
    output: str | None
    ran: list[str]
    story: list[str]
    tokens: int
    cost: float
    seconds: float


class CaseResult(Struct):
    name: str
    verdict: Verdict
    input: str = ""
    takes: list[Take] = field(default_factory=list)
    note: str = ""

    @property
    def passes(self) -> int:
        return sum(not take.faults for take in self.takes)

    @property
    def score(self) -> str:
        return f"{self.passes}/{len(self.takes)}"

    def faults(self) -> list[str]:
        """Each different one once, with how often it came up if the case was repeated."""
        counts = Counter(fault for take in self.takes for fault in take.faults)
        return [f"{count}x {fault}" if len(self.takes) > 1 else fault for fault, count in counts.items()]

    def usual_calls(self) -> str:
        return Counter(", ".join(take.ran) for take in self.takes).most_common(1)[0][0] if self.takes else ""


class Report(Struct):
    """`source` says where the model's replies came from. `sections` are further findings, under their headings."""

    title: str
    source: str
    cases: list[CaseResult]
    sections: dict[str, list[str]] = field(default_factory=dict)

    def count(self, verdict: Verdict) -> int:
        return sum(case.verdict == verdict for case in self.cases)

    def summary(self) -> str:
        takes = [take for case in self.cases for take in case.takes]
        passes, skipped = sum(not take.faults for take in takes), self.count("skipped")
        said = f"{self.count('passed')} passed, {self.count('failed')} failed" + f", {skipped} skipped" * bool(skipped)
        if len(takes) > len(self.cases):
            said += f"; {passes} of {len(takes)} runs passed ({passes / len(takes):.0%})"
        return f"{said}."


def read_report(path: Path) -> Report:
    remedy = "Make one with: checkrein eval GOLDEN --json > FILE"
    try:
        return json.decode(path.read_text("utf-8-sig"), type=Report)
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path}: this is not a baseline ({error}). {remedy}") from None


def differences(baseline: Report, report: Report) -> Iterator[str]:
    """How the cases have moved, and what those that both have cost a run."""
    before, now = ({case.name: case for case in each.cases if case.takes} for each in (baseline, report))
    shared = [name for name in now if name in before]
    for name in shared:
        old, new = before[name], now[name]
        if gain := new.passes * len(old.takes) - old.passes * len(new.takes):
            yield f"{'better' if gain > 0 else 'WORSE'}: {name}: passed {old.score}, now {new.score}"
        if old.usual_calls() != new.usual_calls():
            yield f"other calls: {name}: [{old.usual_calls()}], now [{new.usual_calls()}]"
    yield from (f"new: {name}" for name in now if name not in before)
    yield from (f"not run: {name}" for name in before if name not in now)
    for measure in ("tokens", "cost") if shared else ():
        then, since = (sum(_mean(each[name], measure) for name in shared) / len(shared) for each in (before, now))
        if then:
            yield f"{measure} a run: {then:.6g}, now {since:.6g} ({since / then - 1:+.0%})"


def _mean(case: CaseResult, measure: str) -> float:
    return float(sum(getattr(take, measure) for take in case.takes)) / len(case.takes)
