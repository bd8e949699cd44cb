"""`checkrein serve`: a process from start to drain."""

import asyncio
import gc
import logging
import resource
import signal
import socket
from collections.abc import Generator
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import uvicorn
import uvloop

from checkrein.api.app import build_app
from checkrein.errors import CheckreinError, ConfigError, UnavailableError
from checkrein.settings import SERVICES, Settings, load_variables
from checkrein.shell.database import ConflictError
from checkrein.telemetry.logs import start_logging
from checkrein_cli.server.assembly import Assembly, assemble
from checkrein_cli.server.observing import observe
from checkrein_cli.server.reloading import keep_reloading
from checkrein_gateway.console.door import add_console
from checkrein_gateway.mcp_door import add_mcp

# A little over a tool's default timeout, so that a call under way ends with a known outcome.
DRAIN_SECONDS = 35
BACKLOG = 4096
COLLECT_SECONDS = 60

log = logging.getLogger("checkrein")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """Signals are ours: HTTP goes on answering while the work drains."""
        yield


def serve(services: list[str], config_path: Path, host: str, port: int) -> None:
    """Run the named services, or all of them, until SIGTERM or SIGINT. SIGHUP reloads the config.

    Raises CheckreinError if they cannot start.
    """
    load_variables(config_path.parent / ".env")  # It may name the database, and say how to log.
    start_logging(services or ["all"])
    with suppress(ValueError):  # Every run in flight holds a socket or two.
        hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    try:
        uvloop.run(_serve(services or list(SERVICES), config_path, host, port))
    except* CheckreinError as failures:
        raise failures.exceptions[0] from None


async def _serve(names: list[str], config_path: Path, host: str, port: int) -> None:
    asyncio.get_running_loop().set_exception_handler(_log_stray_failure)
    reload = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reload.set)
    async with AsyncExitStack() as cleanup:
        assembly = await assemble(names, config_path, Settings.from_environment(), cleanup)
        listener = cleanup.enter_context(_listen(host, port))
        metrics = observe(assembly, names, cleanup)
        app = build_app(assembly.views, assembly.require_health)
        app.routes.append(metrics)
        if assembly.site:
            add_mcp(app)
            add_console(app, assembly.site)
        options = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        server, stop = _Server(options), _stop_on_signal()
        # What start-up made lives on, and the collector need not look at it again.
        gc.freeze()
        gc.enable()
        async with asyncio.TaskGroup() as tasks:
            stepping = tasks.create_task(assembly.shell.run()) if assembly.shell else None
            await assembly.record_config()
            if assembly.shell and assembly.kafka:
                await assembly.kafka.subscribe(assembly.shell, tasks)
            reloading = tasks.create_task(keep_reloading(assembly, reload, tasks))
            collecting = tasks.create_task(_keep_collecting())
            answering = tasks.create_task(server.serve([listener]))
            log.info("serving %s at http://%s:%d", ", ".join(names), host, listener.getsockname()[1])
            for warning in assembly.warnings:
                log.warning("%s", warning)
            await stop.wait()
            reloading.cancel()
            collecting.cancel()
            await _drain(assembly)
            server.should_exit = True
            await answering
            if stepping:
                stepping.cancel()
        if assembly.shell:
            with suppress(UnavailableError, ConflictError):
                await assembly.shell.resign()


async def _keep_collecting() -> NoReturn:
    """The collector counts objects, not bytes. A few cycles that each hold much would take hours to wake it."""
    while True:
        await asyncio.sleep(COLLECT_SECONDS)
        gc.collect()


async def _drain(assembly: Assembly) -> None:
    log.info("draining; a second signal ends this at once")
    for upstream in assembly.upstreams.values():
        upstream.end_event_streams()
    if assembly.kafka:
        assembly.kafka.stop_reading()
    if assembly.shell:
        await assembly.shell.drain(DRAIN_SECONDS)


def _log_stray_failure(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """The Kafka client shields its requests, so one that we gave up on fails later with nobody left to hear it."""
    if not type(context.get("exception")).__module__.startswith("aiokafka"):
        loop.default_exception_handler(context)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ConfigError(f"cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None


def _stop_on_signal() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def begin_to_stop() -> None:
        stop.set()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, begin_to_stop)
    return stop
