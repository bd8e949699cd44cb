"""GET /metrics. It names tools and tells what is spent, so it answers only this machine or the holder of a token."""

import asyncio
import hmac
import logging
import os
import time
from collections.abc import Awaitable, Callable
from ipaddress import ip_address

from sqlalchemy import func, select
from starlette.requests import Request
from starlette.responses import Response

from checkrein.errors import Refusal, UnavailableError
from checkrein.shell.loop import Shell
from checkrein.shell.service import Service
from checkrein.shell.state import Mailbag
from checkrein.shell.store import Store
from checkrein.telemetry.census import age_seconds
from checkrein.telemetry.metrics import RECORDS, Gauge, Metric
from checkrein.telemetry.requests import REQUESTS
from checkrein.telemetry.tracing import SPANS

MEASURE_SECONDS = 4

READY = Gauge("checkrein_ready", "1 if /readyz would answer 200, for each service in this process.", "service")
TASKS = Gauge("checkrein_tasks", "Requests to models, tools and subscribers that are under way.", "service")
OUTBOX = Gauge("checkrein_outbox_messages", "Commits whose messages are not yet on Kafka, or only just.", "service")
OUTBOX_AGE = Gauge("checkrein_outbox_oldest_age_seconds", "How long the oldest of them has waited.", "service")
LAG = Gauge("checkrein_consumer_lag", "Kafka records that a service has yet to commit.", "service", "topic")

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")

Lag = Callable[[], Awaitable[dict[tuple[str, str], int]]]

log = logging.getLogger("checkrein")


class Scrapes:
    """`require_health` and `lag` raise UnavailableError. A gauge that cannot be measured in time is left out."""

    def __init__(
        self, names: list[str], shell: Shell | None, require_health: Callable[[], Awaitable[None]], lag: Lag | None
    ) -> None:
        self._names, self._shell, self._require_health, self._lag = names, shell, require_health, lag
        self._token = os.environ.get("CHECKREIN_METRICS_TOKEN", "").strip()
        self._turn = asyncio.Lock()

    async def answer(self, request: Request) -> Response:
        from checkrein.telemetry.exposition import render  # A server starts faster without it.

        self._admit(request)
        services = self._shell.process.services.values() if self._shell else ()
        metrics: list[Metric] = [READY, REQUESTS, SPANS]
        if services:
            metrics += [RECORDS, TASKS, OUTBOX, OUTBOX_AGE, LAG, *(each for one in services for each in one.metrics)]
        async with self._turn:
            for metric in metrics:
                if isinstance(metric, Gauge):
                    metric.values.clear()
            await asyncio.gather(*map(_if_possible, (self._measure_health(), self._measure_lag(), self._measure())))
            return Response(render(metrics), media_type="text/plain; version=0.0.4")

    def _admit(self, request: Request) -> None:
        if self._token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1"), self._token.encode()):
                raise Refusal(401, "unauthenticated", "Send the value of CHECKREIN_METRICS_TOKEN as a bearer token.")
        elif not _is_local(request):
            remedy = "To scrape from elsewhere, set CHECKREIN_METRICS_TOKEN and send it as a bearer token."
            raise Refusal(401, "unauthenticated", f"Metrics are served only to the server's own machine. {remedy}")

    async def _measure_health(self) -> None:
        READY.values.update({(name,): 0 for name in self._names})
        await self._require_health()
        READY.values.update({(name,): 1 for name in self._names})

    async def _measure_lag(self) -> None:
        if self._lag:
            LAG.values.update((await self._lag()).items())

    async def _measure(self) -> None:
        if shell := self._shell:
            for name, service in list(shell.process.services.items()):
                TASKS.set(name, to=shell.process.tasks[name])
                await _measure_outbox(service, shell.store)
                await service.measure(shell.store.survey, time.time())


async def _measure_outbox(service: Service, store: Store) -> None:
    [(count, oldest)] = await store.survey(select(func.count(), func.min(service.tables.of[Mailbag].c.id)))
    OUTBOX.set(service.name, to=count)
    OUTBOX_AGE.set(service.name, to=age_seconds(oldest, time.time()))


async def _if_possible(measurement: Awaitable[None]) -> None:
    try:
        await asyncio.wait_for(measurement, MEASURE_SECONDS)
    except UnavailableError, TimeoutError:
        pass  # The shell has said once what is away.
    except Exception:  # The other metrics are needed most when something is amiss.
        log.exception("a gauge could not be measured")


def _is_local(request: Request) -> bool:
    """A proxy on this machine makes its callers look local, unless it says whom it speaks for."""
    is_proxied = any(header in request.headers for header in _PROXY_HEADERS)
    return request.client is not None and ip_address(request.client.host).is_loopback and not is_proxied
