"""The proof at start-up that each tool which runs as a process can do so."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack

from checkrein.config.schema import Config
from checkrein.config.tools.sandboxes import sandbox_of
from checkrein.errors import ConfigError
from checkrein.protocols.outbound import Outbound
from checkrein_executor.sandbox.runtime import ProcessRuntime
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.registry import runtime_of
from checkrein_executor.tools.runtime import Runtime

REHEARSAL_SECONDS = 30


def try_sandboxes(config: Config) -> None:
    """Raises ConfigError, with a line for each tool that could not run."""
    means = Means(config, Outbound(), time.time)
    tools = {name: tool for name, tool in config.tools.items() if tool.command or sandbox_of(tool)}
    asyncio.run(_rehearse({name: runtime_of(tool, means) for name, tool in tools.items()}))


async def open_sandboxes(runtimes: Mapping[str, Runtime], cleanup: AsyncExitStack) -> None:
    """Raises ConfigError, with a line for each tool that could not run."""
    for runtime in await _rehearse(runtimes):
        runtime.keep_warm(cleanup)


async def _rehearse(runtimes: Mapping[str, Runtime]) -> list[ProcessRuntime]:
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
