"""Takes up a changed config in a running process. Whatever goes wrong, the config that is in force stays so.

A file is read when somebody says that it is whole: by SIGHUP, or by swapping a symlink to it, as Kubernetes does. A
file that is merely edited is not, because the first half of a config may be valid and lack the rules.
"""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from msgspec import to_builtins

from checkrein.config.schema import Config
from checkrein.errors import CheckreinError, ConfigError, summarize
from checkrein.messages import Noted
from checkrein.resources import moment
from checkrein.settings import Settings, restored_on_failure
from checkrein.shell.config_records import tenants_of
from checkrein.text.cuts import start_of
from checkrein_cli.server.assembly import Assembly

LINK_POLL_SECONDS = 1.0
MAX_CAUSE_CHARACTERS = 4000

log = logging.getLogger("checkrein")


async def keep_reloading(assembly: Assembly, asked: asyncio.Event, tasks: asyncio.TaskGroup) -> None:
    """Until it is cancelled. Set `asked` to have the config read again."""
    await _Reloader(assembly, asked).run(tasks)


class _Reloader:
    def __init__(self, assembly: Assembly, asked: asyncio.Event) -> None:
        self._assembly, self._asked = assembly, asked
        self._settings = Settings.from_environment()
        self._sources = _sources(_tool_modules(assembly.config))
        self._targets = _targets(assembly.config)

    async def run(self, tasks: asyncio.TaskGroup) -> NoReturn:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), LINK_POLL_SECONDS)
            targets = _targets(self._assembly.config)
            if self._asked.is_set() or any(self._targets.get(file, real) != real for file, real in targets.items()):
                self._asked.clear()
                self._targets = targets
                await self._reload(tasks)
                self._targets = _targets(self._assembly.config) | targets

    async def _reload(self, tasks: asyncio.TaskGroup) -> None:
        try:
            with restored_on_failure():
                config = await asyncio.to_thread(self._load)
                self._require_same_process(config)
                await self._assembly.take_up(config, tasks)
        except CheckreinError as error:
            await self._refuse(str(error))
        except Exception as error:  # The runs in flight must outlive any fault of a config.
            await self._refuse(summarize(error))
        else:
            log.info("the config was reloaded, and is now version %s", config.version)
            await self._assembly.record_config("config.reloaded")

    def _load(self) -> Config:
        """A module stays imported even if the config that named it is refused."""
        before = set(sys.modules)
        try:
            return self._assembly.load()
        finally:
            self._sources = _sources(set(sys.modules) - before) | self._sources

    async def _refuse(self, cause: str) -> None:
        assembly = self._assembly
        cause = assembly.redactor.text(start_of(cause, MAX_CAUSE_CHARACTERS))
        log.error("the config was not reloaded, and version %s stays in force: %s", assembly.config.version, cause)
        if assembly.parts is None:
            return
        edition, shell = assembly.editions[-1], assembly.parts.shell
        edition.standing.refused_at, edition.standing.cause = moment(shell.process.clock()), cause
        notes = [
            Noted(tenant, "checkrein", "config.refused", to_builtins(edition.standing.shown_to(tenant)))
            for tenant in tenants_of(edition.config)
        ]
        await shell.tell(assembly.parts.local[0], notes)

    def _require_same_process(self, config: Config) -> None:
        """Raises ConfigError for what only a new process could take up."""
        if Settings.from_environment() != self._settings:
            raise ConfigError("a CHECKREIN_ variable in .env has changed. Restart the server, or change it back.")
        for module, source in _sources(_tool_modules(config)).items():
            if self._sources.setdefault(module, source) != source:
                raise ConfigError(f"the code of {module} has changed since it was imported. Restart the server.")


def _targets(config: Config) -> dict[Path, str]:
    """Where the config and its secrets really lie. Unlike `Path.resolve`, this does not raise for a loop of links."""
    return {file: os.path.realpath(file) for file in (config._file, *config._secret_files)}


def _tool_modules(config: Config) -> set[str]:
    return {tool.python.partition(":")[0] for tool in config.tools.values() if tool.python}


def _sources(modules: set[str]) -> dict[str, int]:
    """Hashes of what these modules' files hold now."""
    sources = {}
    for module in modules:
        with suppress(OSError):
            sources[module] = hash(Path(getattr(sys.modules.get(module), "__file__", None) or "").read_bytes())
    return sources
