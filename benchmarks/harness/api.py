"""The platform's HTTP API, as the load uses it."""

import asyncio
import secrets
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from io import BytesIO
from typing import Any

import aiohttp
from msgspec import json

from benchmarks.harness.figures import BenchmarkError

SHOP_TOKEN, STAFF_TOKEN = "token-of-shop", "token-of-staff"
PATIENCE_SECONDS = 300
POLL_SECONDS = 0.02
UNTIL_FINAL = "wait=60&until=final"


class Api:
    def __init__(self, session: aiohttp.ClientSession, token: str = SHOP_TOKEN) -> None:
        self._session, self._token = session, token

    async def run(self, agent: str, task: str) -> str:
        """Take a run to its end, approving its call if the agent needs that. Returns the run's id."""
        if agent != "approval":
            run = await self.ask(self._token, f"/v1/runs?{UNTIL_FINAL}", {"agent": agent, "input": task})
            return str(run["id"]) if run["status"] == "completed" else await self.finish(run["id"])
        run_id = await self.start(agent, task)
        if not (pending := (await self.ask(STAFF_TOKEN, f"/v1/approvals?run_id={run_id}&wait=60"))["items"]):
            raise BenchmarkError(f"{run_id} did not ask for approval.")
        ballot = {"decision": "approve", "digest": pending[0]["digest"]}
        await self.ask(STAFF_TOKEN, f"/v1/approvals/{pending[0]['id']}/decision", ballot)
        return await self.finish(run_id)

    async def follow(self, task: str) -> str:
        return (await self.stream({"agent": "auto", "input": task}))[0]

    async def stream(self, new_run: dict[str, object]) -> tuple[str, bytes]:
        """Take a streamed run to its end by reading its events. Returns its id, and those."""
        run = await self.ask(self._token, "/v1/runs", new_run | {"stream": True})
        async with self._session.get(f"/v1/runs/{run['id']}/events", headers=_headers(self._token)) as response:
            if b'"status":"completed"' not in (events := await response.read()):
                raise BenchmarkError(f"The events of {run['id']} did not end with its completion: {events[-400:]!r}")
        return run["id"], events

    async def start(self, agent: str, task: str) -> str:
        return str((await self.ask(self._token, "/v1/runs", {"agent": agent, "input": task}))["id"])

    async def offer(self, agent: str, task: str) -> str | None:
        """Start a run, or return None if told to come back later."""
        body = json.encode({"agent": agent, "input": task})
        async with self._session.post("/v1/runs", data=body, headers=_headers(self._token)) as response:
            if response.status == 429 and "Retry-After" in response.headers:
                await response.read()
                return None
            return str((await _content(response))["id"])

    async def status_for(self, body: bytes) -> int:
        """How a request for a run is answered."""
        async with self._session.post("/v1/runs", data=BytesIO(body), headers=_headers(self._token)) as response:
            return response.status

    async def leave_waiting(self, task: str) -> None:
        """Take a run as far as its approval."""
        run = await self.ask(self._token, "/v1/runs?wait=60", {"agent": "approval", "input": task})
        if (run["status"], run["reason"]) != ("waiting", "approval"):
            raise BenchmarkError(f"{run['id']} is {run['status']}, and should be waiting for approval.")

    async def pending(self, limit: int, after: str) -> list[str]:
        """The ids on one page of the approvals that wait."""
        page = await self.ask(STAFF_TOKEN, f"/v1/approvals?status=pending&limit={limit}&after={after}")
        return [approval["id"] for approval in page["items"]]

    async def finish(self, run_id: str) -> str:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while (run := await self.ask(self._token, f"/v1/runs/{run_id}?{UNTIL_FINAL}"))["status"] != "completed":
                if run["status"] not in ("queued", "running", "waiting"):
                    raise BenchmarkError(f"{run_id} is {run['status']}: {run['detail']}")
        return run_id

    async def await_record(self, run_id: str) -> None:
        """Wait until the audit service has caught up with this run's end, so that its work is counted too."""
        path, after = f"/v1/runs/{run_id}/timeline?limit=1000", ""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                page = await self.ask(STAFF_TOKEN, path + after)
                if any(record["type"] == "run.completed" for record in page["items"]):
                    return
                after = f"&after={page['next']}" if page["next"] else after
                await asyncio.sleep(POLL_SECONDS)

    async def ask(self, token: str, path: str, body: object = None) -> Any:
        method, data = ("POST", json.encode(body)) if body else ("GET", None)
        headers = _headers(token) | ({"Idempotency-Key": secrets.token_hex(16)} if body else {})
        async with self._session.request(method, path, data=data, headers=headers) as response:
            return await _content(response)


@asynccontextmanager
async def signed_in(url: str, **options: Any) -> AsyncGenerator[aiohttp.ClientSession]:
    """The console, as the staff's browser has it."""
    async with aiohttp.ClientSession(url, cookie_jar=aiohttp.CookieJar(unsafe=True), **options) as browser:
        (await browser.post("/console/sign-in", data={"token": STAFF_TOKEN})).release()
        yield browser


def _headers(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}


async def _content(response: aiohttp.ClientResponse) -> Any:
    if not response.ok:
        asked = f"{response.method} {response.url.path_qs}"
        raise BenchmarkError(f"{asked} was answered with {response.status}: {await response.text()}")
    return json.decode(await response.read())
