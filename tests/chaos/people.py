"""The shop, its approver and its operator. They use the public API alone, and try again when it is away."""

import asyncio
import time
from collections import Counter
from datetime import datetime

import aiohttp
from aiokafka.errors import KafkaError

from tests.chaos.faults import LONGEST_FREEZE_SECONDS
from tests.e2e.topics import STRUCTURED, cloud_event

TOPIC = "shop.returns"
RETRY_SECONDS = 0.5
PATIENCE_SECONDS = 120
# A frozen executor can send a write late, so "it never arrived" holds only once the longest freeze is over.
SETTLE_SECONDS = LONGEST_FREEZE_SECONDS + 1


class Api:
    """`surprises` counts the answers that no outage excuses."""

    def __init__(self, session):
        self._session = session
        self.surprises = Counter()

    async def ask(self, who, method, path, *, expect=(200,), headers=None, **options):
        """Return the answer's JSON, or None after a surprise."""
        headers = {"Authorization": f"Bearer token-of-{who}", **(headers or {})}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                async with self._session.request(method, path, headers=headers, **options) as response:
                    if response.status in expect:
                        return await response.json()
                    if response.status not in (429, 503):
                        self.surprises[f"{method} {path}: {response.status} {await response.text()}"] += 1
                        return None
            except aiohttp.ClientError, TimeoutError:
                pass
            await asyncio.sleep(RETRY_SECONDS)
        self.surprises[f"{method} {path}: unavailable for {PATIENCE_SECONDS} s"] += 1
        return None

    async def items(self, who, path, **query):
        page = await self.ask(who, "GET", path, params={"limit": 1000, **query}) or {"items": [], "next": None}
        return page["items"] + (await self.items(who, path, **query | {"after": page["next"]}) if page["next"] else [])


class Shop:
    def __init__(self, api, producer):
        self._api, self._producer = api, producer

    async def submit(self, order):
        for _ in range(1 + order.sent_twice):
            await (self._publish(order) if order.by_event else self._post(order))

    async def _post(self, order):
        run = {"agent": "support", "input": order.script, "context": {"order_id": order.id}}
        await self._api.ask("shop", "POST", "/v1/runs", expect=(202,), headers={"Idempotency-Key": order.id}, json=run)

    async def _publish(self, order):
        event = cloud_event(order.id, {"order_id": order.id, "script": order.script})
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                try:
                    return await self._producer.send_and_wait(TOPIC, event, headers=STRUCTURED)
                except KafkaError:
                    await asyncio.sleep(RETRY_SECONDS)


class Approver:
    """`approved_at` holds, for each order, the length of the target's ledger just before its approval was sent."""

    def __init__(self, api, world, orders):
        self._api, self._world = api, world
        self._decisions = {order.id: order.decision for order in orders}
        self.approved_at = {}

    async def work(self):
        while True:
            pending = await self._api.items("maria", "/v1/approvals", status="pending")
            await asyncio.gather(*map(self._decide, pending), asyncio.sleep(RETRY_SECONDS))

    async def _decide(self, approval):
        order_id = approval["arguments"]["order_id"]
        ballot = {"decision": self._decisions[order_id], "digest": approval["digest"]}
        if ballot["decision"] == "approve":
            self.approved_at.setdefault(order_id, len(self._world.ledger))
        await self._api.ask("maria", "POST", f"/v1/approvals/{approval['id']}/decision", json=ballot)


class Operator:
    """Settles an unknown outcome from the target's ledger, but only when its run asks for a person."""

    def __init__(self, api, world):
        self._api, self._world = api, world

    async def work(self):
        while True:
            asking = {run["id"] for run in await self._api.items("ops", "/v1/runs", reason="unknown_outcome")}
            calls = [call for call in await self._api.items("ops", "/v1/calls") if call["run_id"] in asking]
            await asyncio.gather(*map(self._resolve, calls), asyncio.sleep(2 * RETRY_SECONDS))

    async def _resolve(self, call):
        received = self._world.received(call["arguments"]["order_id"], call["tool"])
        if receipts := [request.id for request in received if request.applied]:
            resolution = {"outcome": "done", "result": {"id": receipts[0]}}
        elif time.time() > datetime.fromisoformat(call["deadline"]).timestamp() + SETTLE_SECONDS:
            resolution = {"outcome": "not_done"}
        else:
            return
        # 409: an executor that thawed has reported the outcome first.
        await self._api.ask("ops", "POST", f"/v1/calls/{call['id']}/resolution", expect=(200, 409), json=resolution)
