"""The platform's HTTP API, as the load uses it."""

import asyncio
from typing import Any

import aiohttp
from msgspec import json

from benchmarks.figures import BenchmarkError

SHOP_TOKEN, STAFF_TOKEN = "token-of-shop", "token-of-staff"
PATIENCE_SECONDS = 300
POLL_SECONDS = 0.02
_UNTIL_FINAL = "wait=60&until=final"


class Api:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def run(self, agent: str, task: str) -> str:
        """Take a run to its end, approving its call if the agent needs that. Returns the run's id."""
        if agent != "approval":
            run = await self._ask(SHOP_TOKEN, f"/v1/runs?{_UNTIL_FINAL}", {"agent": agent, "input": task})
            return str(run["id"]) if run["status"] == "completed" else await self.finish(run["id"])
        run_id = await self.start(agent, task)
        if not (pending := (await self._ask(STAFF_TOKEN, f"/v1/approvals?run_id={run_id}&wait=60"))["items"]):
            raise BenchmarkError(f"{run_id} did not ask for approval.")
        ballot = {"decision": "approve", "digest": pending[0]["digest"]}
        await self._ask(STAFF_TOKEN, f"/v1/approvals/{pending[0]['id']}/decision", ballot)
        return await self.finish(run_id)

    async def start(self, agent: str, task: str) -> str:
        return str((await self._ask(SHOP_TOKEN, "/v1/runs", {"agent": agent, "input": task}))["id"])

    async def finish(self, run_id: str) -> str:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while (run := await self._ask(SHOP_TOKEN, f"/v1/runs/{run_id}?{_UNTIL_FINAL}"))["status"] != "completed":
                if run["status"] not in ("queued", "running", "waiting"):
                    raise BenchmarkError(f"{run_id} is {run['status']}: {run['detail']}")
        return run_id

    async def await_record(self, run_id: str) -> None:
        """Wait until the audit service has caught up with this run's end, so that its work is counted too."""
        path, after = f"/v1/runs/{run_id}/timeline?limit=1000", ""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                page = await self._ask(STAFF_TOKEN, path + after)
                if any(record["type"] == "run.completed" for record in page["items"]):
                    return
                after = f"&after={page['next']}" if page["next"] else after
                await asyncio.sleep(POLL_SECONDS)

    async def _ask(self, token: str, path: str, body: object = None) -> Any:
        method, data = ("POST", json.encode(body)) if body else ("GET", None)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        async with self._session.request(method, path, data=data, headers=headers) as response:
            if not response.ok:
                raise BenchmarkError(f"{method} {path} was answered with {response.status}: {await response.text()}")
            return json.decode(await response.read())
