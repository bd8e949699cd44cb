"""The audit record at size: a timeline, a search, an export and its verification, with a million records stored."""

import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import psutil
from msgspec import Raw

from benchmarks.harness.api import STAFF_TOKEN
from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from benchmarks.harness.rig import Rig
from checkrein.audit.signatures import Notary
from checkrein.config.schema import Config
from checkrein.messages import Recorded, Subject
from checkrein.shell.loop import Shell
from checkrein.shell.migrate import upgrade
from checkrein.shell.sqlite import Sqlite
from checkrein.shell.step import encode, first_id_at
from checkrein.shell.store import Store
from checkrein.trust import keys
from checkrein_audit.service import Audit
from deploy.local.platform import CHECKREIN

RECORDS = 1_000_000
RUNS_AT_ONCE = 100
SAMPLES = 200

_ORDER = {"order_id": "A1001"}
_REPLY = {"round": 1, "content": None, "calls": [{"tool": "refund", "arguments": _ORDER}], "tokens": 412, "cost": 0.002}
_CALL = {"call_id": "run_0000000000000000000000000000.1.0", "tool": "refund"}
_STARTED = _CALL | {"arguments": _ORDER, "attempt": 1, "purpose": "model"}
_RESULT = _CALL | {"result": _ORDER | {"total": 42.5, "status": "delivered", "items": ["lamp", "bulb"]}}
_RUN = [
    ("planner", 1, "run.started", {"agent": "auto", "input": "Refund order A1001. The lamp arrived broken."}),
    ("planner", 2, "model.replied", _REPLY),
    ("executor", 1, "call.started", _STARTED),
    ("executor", 2, "call.succeeded", _RESULT),
    ("planner", 3, "model.replied", _REPLY),
    ("executor", 3, "call.held", _CALL | {"arguments": _ORDER, "level": "review"}),
    ("executor", 4, "call.started", _STARTED),
    ("executor", 5, "call.succeeded", _RESULT),
    ("planner", 4, "model.replied", _REPLY | {"content": "I have refunded order A1001.", "calls": []}),
    ("planner", 5, "run.completed", {"output": "I have refunded order A1001."}),
]
_STAFF = {"Authorization": f"Bearer {STAFF_TOKEN}"}


async def audit(folder: Path, scale: float) -> AsyncIterator[Figure]:
    dice, runs = random.Random(0), max(SAMPLES, round(RECORDS * scale / len(_RUN)))
    subjects = [_subject(dice, number) for number in range(runs)]
    count, began = runs * len(_RUN), time.process_time()
    name, rig, export = f"{count:,} records", Rig(folder, 0), folder / "export.jsonl"
    await _fill(folder / "all-0", subjects)
    yield Figure(f"{name}: CPU to chain and store one", 1e6 * (time.process_time() - began) / count, "µs")

    async with rig.running("embedded"):
        sample = dice.sample(subjects, SAMPLES)
        for what, paths in {
            "timeline": [f"/v1/runs/{each.run_id}/timeline" for each in sample],
            "search by trace": [f"/v1/audit/records?trace_id={each.trace_id}" for each in sample],
        }.items():
            took = [await _seconds(rig, path, len(_RUN)) for path in paths]
            yield Figure(f"{name}: {what}, p50", percentile_ms(took, 50), "ms")
            yield Figure(f"{name}: {what}, p99", percentile_ms(took, 99), "ms")
        took = [await _seconds(rig, "/v1/audit/records?principal=nobody", 0)]
        yield Figure(f"{name}: search that matches nothing", 1000 * took[0], "ms")

        before_mb, peak_mb, began = rig.memory_mb(), 0.0, time.perf_counter()
        async with rig.session.get("/v1/audit/export", headers=_STAFF) as response:
            with export.open("wb") as file:
                async for chunk in response.content.iter_any():
                    file.write(chunk)
                    peak_mb = max(peak_mb, rig.memory_mb())
        yield Figure(f"{name}: export", count / (time.perf_counter() - began), "records/s")
        yield Figure(f"{name}: export, memory above idle", peak_mb - before_mb, "MB")

    began = time.perf_counter()
    peak_mb = await _verify(export, rig.platform.checkpoint_keys, count)
    yield Figure(f"{name}: verify, with its start-up", count / (time.perf_counter() - began), "records/s")
    yield Figure(f"{name}: verify, peak memory", peak_mb, "MB")


def _subject(dice: random.Random, number: int) -> Subject:
    run_id = f"{first_id_at('run', number)}{dice.getrandbits(60):015x}"
    return Subject(run_id, "default", "shop", "auto", f"{dice.getrandbits(128):032x}")


def _records(subjects: list[Subject]) -> Iterator[Recorded]:
    """The records of runs that are in flight together."""
    for stream, number, kind, data in _RUN:
        content = Raw(encode(data))
        yield from (Recorded(subject, stream, number, kind, time.time(), content) for subject in subjects)


async def _fill(data_dir: Path, subjects: list[Subject]) -> None:
    """Through the real audit service, in this process."""
    keys.ensure_keys(data_dir)
    store = Store(Sqlite(data_dir))
    await store.database.write(lambda connection: upgrade(connection, {"audit": Path(str(files("checkrein_audit")))}))
    shell = Shell([Audit(Config(), store, Notary(keys.checkpoint_key(data_dir)))], store)
    async with asyncio.TaskGroup() as tasks:
        stepping = tasks.create_task(shell.run())
        for start in range(0, len(subjects), RUNS_AT_ONCE):
            await shell.tell("audit", _records(subjects[start : start + RUNS_AT_ONCE]))
        stepping.cancel()
    await store.database.close()


async def _seconds(rig: Rig, path: str, expected: int) -> float:
    began = time.perf_counter()
    async with rig.session.get(path, headers=_STAFF) as response:
        answer = await response.read()
    took = time.perf_counter() - began
    if not response.ok or len(json.loads(answer)["items"]) != expected:
        raise BenchmarkError(f"{path} did not give {expected} records: {answer[:200]!r}")
    return took


async def _verify(export: Path, key: Path, count: int) -> float:
    """Run the command, and return the most memory that it was seen to use."""
    command = [str(CHECKREIN), "audit", "verify", str(export), "--key", str(key), "--json"]
    child = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    ended, peak_bytes = asyncio.create_task(child.communicate()), 0
    while not (await asyncio.wait([ended], timeout=0.05))[0]:
        with suppress(psutil.NoSuchProcess):
            peak_bytes = max(peak_bytes, psutil.Process(child.pid).memory_info().rss)
    said = ended.result()[0]
    if child.returncode or json.loads(said)["records"] < count:
        raise BenchmarkError(f"The export does not verify: {said[:300]!r}")
    return peak_bytes / 1e6
