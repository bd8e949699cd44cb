"""One trial: load and faults side by side, then time to recover, then the evidence."""

import asyncio
import time

import aiohttp
from aiokafka import AIOKafkaProducer

from checkrein.resources import FINAL_STATUSES
from tests.chaos.faults import PACE_SECONDS, Saboteur
from tests.chaos.judge import Evidence
from tests.chaos.people import Api, Approver, Operator, Shop
from tests.e2e.topics import Topics

REQUEST_SECONDS = 10
RECOVERY_SECONDS = 90
# Records and events follow a run's end, and may still be waiting for a consumer group to settle.
LAG_SECONDS = 15


async def hold_trial(orders, faults, world, platform, kafka, postgres):
    session = aiohttp.ClientSession(platform.url, timeout=aiohttp.ClientTimeout(sock_read=REQUEST_SECONDS))
    producer = AIOKafkaProducer(
        bootstrap_servers=kafka.bootstrap, acks="all", request_timeout_ms=REQUEST_SECONDS * 1000
    )
    async with session, producer, asyncio.TaskGroup() as staff:
        api, saboteur = Api(session), Saboteur(platform, kafka, postgres)
        approver = Approver(api, world, orders)
        shifts = [staff.create_task(person.work()) for person in (approver, Operator(api, world))]
        seconds = (len(faults) + 1) * PACE_SECONDS
        await asyncio.gather(
            _spread(Shop(api, producer).submit, orders, seconds), _spread(saboteur.inflict, faults, seconds)
        )
        await saboteur.revive_all()
        await _await_ends(api, len(orders))
        await asyncio.sleep(LAG_SECONDS)
        for shift in shifts:
            shift.cancel()

        runs = await api.items("ops", "/v1/runs")
        checkpoint_events = await asyncio.to_thread(Topics(kafka.bootstrap).events, "checkrein.checkpoints")
        async with session.get("/v1/audit/export", headers={"Authorization": "Bearer token-of-ops"}) as response:
            export = await response.read()
        return Evidence(
            export=export,
            checkpoint_keys=platform.checkpoint_keys.read_text(),
            checkpoint_events=checkpoint_events,
            orders=orders,
            approved_at=approver.approved_at,
            runs=runs,
            timelines={run["id"]: await api.items("ops", f"/v1/runs/{run['id']}/timeline") for run in runs},
            run_events=await asyncio.to_thread(Topics(kafka.bootstrap).events, "checkrein.runs"),
            dead_letters=await api.items("ops", "/v1/dead-letters"),
            ledger=list(world.ledger),
            logs={each.log.name: each.log.read_text() for replicas in platform.processes.values() for each in replicas},
            mishaps=saboteur.mishaps,
            surprises=api.surprises,
        )


async def _spread(act, items, seconds):
    """Begin each item at its own moment, whether or not the earlier ones have ended."""
    start = time.monotonic()
    async with asyncio.TaskGroup() as tasks:
        for number, item in enumerate(items, 1):
            await asyncio.sleep(start + seconds * number / (len(items) + 1) - time.monotonic())
            tasks.create_task(act(item))


async def _await_ends(api, count):
    deadline = time.monotonic() + RECOVERY_SECONDS
    while time.monotonic() < deadline:
        runs = await api.items("ops", "/v1/runs")
        if len(runs) >= count and all(run["status"] in FINAL_STATUSES for run in runs):
            return
        await asyncio.sleep(2)
