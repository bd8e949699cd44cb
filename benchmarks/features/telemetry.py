"""What tracing adds to a run, and what a scrape takes."""

import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from benchmarks.harness.figures import BenchmarkError, Figure, percentile_ms
from benchmarks.harness.load import IN_FLIGHT, drive, metered
from benchmarks.harness.rig import Rig

LOAD_SECONDS = 5
SCRAPES = 50


async def telemetry(folder: Path, scale: float) -> AsyncIterator[Figure]:
    async with RawTestServer(_discard) as collector:
        url = str(collector.make_url("/"))
        for name, variables in (("off", {}), ("on", {"OTEL_EXPORTER_OTLP_ENDPOINT": url})):
            rig = Rig(folder / name, LOAD_SECONDS * scale)
            rig.variables = variables
            async with rig.running("embedded"):
                job = partial(rig.api.run, "auto")
                await drive(rig, job, IN_FLIGHT, rig.seconds / 4)
                load = await metered(rig, job, IN_FLIGHT, rig.seconds)
                yield Figure(f"tracing {name}: CPU per run", load.cpu_ms_per_run["Checkrein"], "ms")
                took = [await _scrape_seconds(rig) for _ in range(SCRAPES)]
                yield Figure(f"tracing {name}: a scrape, p50", percentile_ms(took, 50), "ms")


async def _scrape_seconds(rig: Rig) -> float:
    began = time.perf_counter()
    async with rig.session.get("/metrics") as response:
        text = await response.text()
    if 'checkrein_spans_total{outcome="lost"} 0.0' not in text and rig.variables:
        raise BenchmarkError("Spans were lost, so the figure for tracing would be too low.")
    return time.perf_counter() - began


async def _discard(request: web.BaseRequest) -> web.Response:
    await request.read()
    return web.Response()
