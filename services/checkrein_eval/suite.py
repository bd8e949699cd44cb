"""Runs the cases of a golden set side by side, each time on a stage of its own."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from checkrein.config.schema import Config
from checkrein_eval.cases import Case
from checkrein_eval.expectations import shortfalls, told
from checkrein_eval.models import Model
from checkrein_eval.results import CaseResult, Take
from checkrein_eval.stage import Company, Stage, Trial


@dataclass(frozen=True)
class Suite:
    """`model_for` gives the model for a case's first, second or later take. A case passes at `pass_rate`."""

    config: Config
    cases: Sequence[Case]
    model_for: Callable[[Case, int], Model]
    now: datetime
    repeat: int = 1
    pass_rate: float = 1

    async def run(self, jobs: int, on_result: Callable[[CaseResult], None] = lambda _: None) -> list[CaseResult]:
        company = Company(self.config)
        waiting = ((case, number) for case in self.cases for number in range(self.repeat))
        takes: dict[str, dict[int, Take]] = {case.name: {} for case in self.cases}
        results: dict[str, CaseResult] = {}

        async def work() -> None:
            for case, number in waiting:
                takes[case.name][number] = await self._take(company, case, number)
                if len(done := takes[case.name]) == self.repeat:
                    results[case.name] = self._result(case, [done[at] for at in sorted(done)])
                    on_result(results[case.name])
                await asyncio.sleep(0)  # A replay waits for nothing, and Ctrl-C is heard only in a wait.

        await asyncio.gather(*(work() for _ in range(min(jobs, len(self.cases) * self.repeat))))
        return [results[case.name] for case in self.cases]

    async def _take(self, company: Company, case: Case, number: int) -> Take:
        began = time.monotonic()
        with closing(Stage(company, (case.now or self.now).timestamp())) as stage:
            trial = await stage.play(case, self.model_for(case, number))
        return take_of(trial, shortfalls(self.config, case.expect, trial), time.monotonic() - began)

    def _result(self, case: Case, takes: list[Take]) -> CaseResult:
        rate = sum(not take.faults for take in takes) / len(takes)
        return CaseResult(case.name, "passed" if rate >= self.pass_rate else "failed", case.input, takes)


def take_of(trial: Trial, faults: list[str], seconds: float) -> Take:
    run, story = trial.run, [told(call) for call in trial.calls]
    return Take(faults, run.status, run.output, trial.ran, story, run.usage.tokens, run.usage.cost, round(seconds, 3))
