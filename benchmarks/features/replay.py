"""How long `checkrein replay` takes. A server makes a sample of calls, and copies of its export make up the rest."""

import asyncio
import io
import json
import os
import resource
import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.harness.figures import BenchmarkError, Figure
from checkrein.client import AsyncClient
from deploy.local import Platform
from deploy.local.platform import CHECKREIN
from deploy.local.processes import run

CALLS = 100_000
SAMPLE = 200
TOKEN = "token-of-shop"
TOOLS = '''
def refund(order_id: str, amount: float) -> str:
    """Refund an amount."""
    return order_id

def get_order(order_id: str) -> dict:
    """Look an order up."""
    return {"total": 1000}
'''
CONFIG = """
principals:
  shop: {token: token-of-shop, roles: [requester, auditor]}
tools:
  get_order: {python: "shop:get_order", effect: read}
  refund:
    python: shop:refund
    approval: none
    once_per: [order_id]
    facts: {order: {tool: get_order, arguments: {order_id: args.order_id}}}
    caps: [{amount: args.amount, max: 1e12, window: 24h}]
    rules:
      - {when: args.amount > facts.order.total, then: deny}
      - {when: "args.amount > ${LIMIT:-500}", then: review}
agents:
  clerk: {direct: true, tools: [refund]}
"""


async def replay(folder: Path, scale: float) -> AsyncIterator[Figure]:
    config, export, copies = folder / "checkrein.yaml", folder / "export.jsonl", max(1, round(CALLS * scale / SAMPLE))
    _write_project(config)
    with Platform(config, folder, {}) as platform:
        async with AsyncClient(platform.url, TOKEN) as client:
            for amount in range(SAMPLE):
                called = await client.call_tool("refund", {"order_id": f"order-{amount}", "amount": amount})
                await client.wait(called.run.id)
            await client.export_records(exported := io.BytesIO())
    sample = exported.getvalue()
    with export.open("wb") as file:
        file.writelines(sample.replace(b':"run_', b':"run_%d_' % copy) for copy in range(copies))
    for name, limit, expected in (("unchanged", 500, 0), ("a lower threshold", SAMPLE - 11, 10 * copies)):
        began, used = time.perf_counter(), _processor_seconds()
        command = [str(CHECKREIN), "replay", str(export), "--config", str(config), "--json"]
        report = json.loads(await asyncio.to_thread(run, command, env=_with_limit(limit)))
        if (report["calls"], len(report["changed"]), report["cannot_tell"]) != (copies * SAMPLE, expected, []):
            raise BenchmarkError(f"The replay listed {len(report['changed']):,} calls, and not {expected:,}.")
        name = f"replaying {report['calls']:,} calls with a fact, two rules, a cap and a key: {name}"
        yield Figure(name, time.perf_counter() - began, "s")
        yield Figure(f"{name}, CPU", _processor_seconds() - used, "s")
    yield Figure("replaying: peak memory", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, "MB")


def _write_project(config: Path) -> None:
    config.parent.mkdir(parents=True)
    config.write_text(CONFIG)
    config.with_name("shop.py").write_text(TOOLS)


def _with_limit(limit: int) -> dict[str, str]:
    return os.environ | {"LIMIT": str(limit)}


def _processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
