"""How long `checkrein eval --replay` takes over one and a thousand recorded refunds, from its start to its exit."""

import asyncio
import resource
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.harness.figures import BenchmarkError, Figure
from checkrein_eval.cases import Case
from checkrein_eval.golden import load_cases
from checkrein_eval.models import Model, ScriptedModel, call
from checkrein_eval.project import load_project
from checkrein_eval.recordings import Recorder, Recording, Source
from checkrein_eval.suite import Suite
from deploy.local.platform import CHECKREIN

CONFIG = Path(__file__).parents[2] / "examples/shop/checkrein.yaml"
CASES = (1, 1000)
CASE = """\
- name: ORDER
  agent: support
  input: Refund order ORDER
  results: {get_order: {total: 42.5}, refund_order: {id: R1}}
  approvals: approve
  expect: {status: completed, calls: [get_order, refund_order], never: [cancel_refund]}
"""


async def evaluation(folder: Path, scale: float) -> AsyncIterator[Figure]:
    for count in dict.fromkeys(max(1, round(each * scale)) for each in CASES):
        async for figure in _replay(folder / str(count), count):
            yield figure


async def _replay(folder: Path, count: int) -> AsyncIterator[Figure]:
    golden = await _recorded_set(folder, count)
    began, cpu_before = time.monotonic(), _children_cpu_seconds()
    command = await asyncio.create_subprocess_exec(
        CHECKREIN, "eval", golden, "--config", CONFIG, "--replay", stdout=asyncio.subprocess.PIPE
    )
    said, _ = await command.communicate()
    if f"\n{count} passed, 0 failed" not in said.decode():
        raise BenchmarkError(f"Not all recorded cases passed: {said.decode()[-500:]}")
    yield Figure(f"replaying {count:,} recorded cases", time.monotonic() - began, "s")
    yield Figure(f"replaying {count:,} recorded cases: CPU", _children_cpu_seconds() - cpu_before, "s")


async def _recorded_set(folder: Path, count: int) -> Path:
    golden = _written_set(folder, count)
    recording = Recording(datetime.now(UTC), {"default": Source("a-script", "generic")})
    config = recording.named_in(load_project(CONFIG, offline=True))

    def model_for(case: Case, _: int) -> Model:
        [take] = recording.cases[case.name] = [[]]
        calls = call("get_order", order_id=case.name), call("refund_order", order_id=case.name, amount=42.5)
        return Recorder(ScriptedModel(*calls, "Refunded."), recording, take)

    await Suite(config, load_cases(golden, config), model_for, recording.time).run(jobs=1)
    golden.with_suffix(".recording.json").write_bytes(recording.text())
    return golden


def _written_set(folder: Path, count: int) -> Path:
    folder.mkdir(parents=True)
    (golden := folder / "golden.yaml").write_text("".join(CASE.replace("ORDER", f"A{at}") for at in range(count)))
    return golden


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
