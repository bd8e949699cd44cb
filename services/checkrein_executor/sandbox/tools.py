"""Which tools run as processes, and the proof at start-up that each of them can."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack

from checkrein.config.schema import Config, Tool
from checkrein.config.tools.sandboxes import sandbox_of
from checkrein.errors import ConfigError
from checkrein_executor.sandbox.command import CommandRuntime
from checkrein_executor.sandbox.function import FunctionRuntime
from checkrein_executor.sandbox.runtime import ProcessRuntime
from checkrein_executor.sandbox.site import Site
from checkrein_executor.tools.runtime import Clock, Runtime

REHEARSAL_SECONDS = 30


def process_runtime(tool: Tool, site: Site, clock: Clock) -> ProcessRuntime | None:
    if tool.command:
        return CommandRuntime(tool.command, tool, site, clock)
    return FunctionRuntime(tool.python, tool, site, clock) if tool.python and sandbox_of(tool) else None


def try_sandboxes(config: Config) -> None:
    """Raises ConfigError, with a line for each tool that could not run."""
    site = Site(config)
    asyncio.run(_rehearse({name: process_runtime(tool, site, time.time) for name, tool in config.tools.items()}))


async def open_sandboxes(runtimes: Mapping[str, Runtime], cleanup: AsyncExitStack) -> None:
    """Raises ConfigError, with a line for each tool that could not run."""
    for runtime in await _rehearse(runtimes):
        runtime.keep_warm(cleanup)


async def _rehearse(runtimes: Mapping[str, Runtime | None]) -> list[ProcessRuntime]:
    own = {name: runtime for name, runtime in runtimes.items() if isinstance(runtime, ProcessRuntime)}
    faults = []
    for name, runtime in own.items():
        try:
            await asyncio.wait_for(runtime.rehearse(), REHEARSAL_SECONDS)
        except OSError as error:
            cause = str(error) or f"it was not ready after {REHEARSAL_SECONDS} s. Make its import quicker"
            way_out = (
                " Or give the tool the executor's own rights, with sandbox: false." if runtime.is_sandboxed else ""
            )
            faults.append(f'tool "{name}" cannot run: {cause}.{way_out}')
    if faults:
        raise ConfigError("\n".join(faults))
    return list(own.values())
