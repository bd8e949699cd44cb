"""The time that a caller waits, and the CPU that the server itself spends, at each stop of the tour."""

import asyncio
import ctypes
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

from msgspec import json
from ruamel.yaml import YAML

from benchmarks.features.commands import TOOLS, many_tools
from benchmarks.features.tour.interfaces import Interfaces, Way
from benchmarks.features.tour.stops import STOPS, Stop
from benchmarks.features.tour.targets import serving
from benchmarks.harness.api import SHOP_TOKEN, STAFF_TOKEN
from benchmarks.harness.figures import Figure, percentile_ms
from benchmarks.harness.rig import Rig
from benchmarks.harness.topics import RETURNS_TOPIC
from deploy.local.bubblewrap import provide_bubblewrap

CONFIG = Path(__file__).with_name("checkrein.yaml")
SECONDS_AT_A_STOP = 0.2
MIN_SAMPLES = 3
PAGES = (10, 1000)
CARDS = (100, 200_000)
# The server does the same for these as for a request over HTTP.
_CLIENTS = ("SDK", "command")


async def features(folder: Path, scale: float, mode: str = "embedded") -> AsyncIterator[Figure]:
    provide_bubblewrap()
    rig = Rig(folder, SECONDS_AT_A_STOP * scale, _write_project(folder / "project"))
    async with serving(folder) as rig.variables, rig.running(mode):
        interfaces = Interfaces(rig)
        async with interfaces.connected():
            await interfaces.for_calls["MCP gateway"](STOPS["http"], STOPS["http"].script(1))
            async for figure in _tour(rig, interfaces):
                yield figure


def features_on_kafka(folder: Path, scale: float) -> AsyncIterator[Figure]:
    return features(folder, scale, "kafka")


def _write_project(folder: Path) -> Path:
    config = YAML(typ="safe").load(CONFIG)
    config["tools"] |= (routed := many_tools(max(TOOLS), "${TARGETS_URL}/echo"))
    for count in TOOLS:
        routing = {"tools": list(routed)[:count], "routing": {"top": 3}}
        config["agents"][f"routing_{count}"] = config["agents"]["talking"] | routing
    trigger = {"topic": RETURNS_TOPIC, "as": "shop", "input": "{{ event.data.input }}"}
    context = {"customer": "event.data.context.customer"}
    config["triggers"] = [
        trigger | {"agent": agent, "when": f"event.data.agent == '{agent}'", "context": context}
        for agent in config["agents"]
    ]
    file = shutil.copytree(CONFIG.parent, folder) / CONFIG.name
    file.write_bytes(json.encode(config))
    return file


async def _tour(rig: Rig, interfaces: Interfaces) -> AsyncIterator[Figure]:
    for name, stop in STOPS.items():
        ways = interfaces.for_runs | (interfaces.for_calls if stop.agent == "tools" else {})
        await _visit(ways["HTTP"], stop, stop.sizes[0])  # The first use imports and connects.
        for size in stop.sizes:
            visits = {through: partial(_visit, way, stop, size) for through, way in ways.items()}
            async for figure in _time(rig, f"{name}, {size:,} {stop.unit}", visits, stop.pause_seconds):
                yield figure
    for size in CARDS:
        script = json.encode([("reviewed", STOPS["http"].script(size)[0][1])]).decode()
        run = await rig.api.ask(SHOP_TOKEN, "/v1/runs?wait=60", {"agent": "tools", "input": script})
        [approval] = (await rig.api.ask(STAFF_TOKEN, f"/v1/approvals?run_id={run['id']}&wait=60"))["items"]
        views: dict[str, Callable[[], Awaitable[object]]] = {
            "HTTP": partial(rig.api.ask, STAFF_TOKEN, f"/v1/approvals/{approval['id']}"),
            "command": partial(interfaces.command, STAFF_TOKEN, "approvals"),
            "its page in the console": partial(interfaces.browse, f"approvals/{approval['id']}"),
        }
        async for figure in _time(rig, f"showing an approval, {size:,} characters", views):
            yield figure
    for limit in PAGES:
        searches: dict[str, Callable[[], Awaitable[object]]] = {
            "HTTP": partial(rig.api.ask, STAFF_TOKEN, f"/v1/audit/records?type=call.started&limit={limit}"),
            "SDK": partial(interfaces.auditor.list_records, type="call.started", limit=limit),
            "command": partial(
                interfaces.command, STAFF_TOKEN, "audit", "search", "--type=call.started", f"--limit={limit}"
            ),
        }
        async for figure in _time(rig, f"audit search, {limit:,} records", searches):
            yield figure


async def _visit(way: Way, stop: Stop, size: int) -> None:
    await way(stop, stop.script(size))


async def _time(
    rig: Rig, name: str, acts: Mapping[str, Callable[[], Awaitable[object]]], pause_seconds: float = 0
) -> AsyncIterator[Figure]:
    """Each is done three times, and again for as long as the stop lasts."""
    for through, act in acts.items():
        took, before = list[float](), _cpu_seconds(rig)
        while len(took) < MIN_SAMPLES or sum(took) + pause_seconds < rig.seconds:
            await asyncio.sleep(pause_seconds)
            began = time.perf_counter()
            await act()
            took.append(time.perf_counter() - began)
        yield Figure(f"{name}: {through}", percentile_ms(took, 50), "ms")
        if through not in _CLIENTS:
            yield Figure(f"{name}: {through}, CPU", 1000 * (_cpu_seconds(rig) - before) / len(took), "ms")


def _cpu_seconds(rig: Rig) -> float:
    """From each server's own clock, since the usual count moves in steps of 10 ms."""
    clock, seconds = ctypes.c_int(), 0.0
    for pid in rig.platform.pids:
        ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
        seconds += time.clock_gettime(clock.value)
    return seconds
