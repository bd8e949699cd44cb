"""The real audit service on a real database, with a clock that the test moves and an administrator's access."""

import asyncio
import json
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Raw
from sqlalchemy import text

from checkrein.audit.signatures import Notary, Trust
from checkrein.audit.verification import verify
from checkrein.config.schema import Config
from checkrein.messages import Recorded, Subject
from checkrein.shell.loop import Shell
from checkrein.shell.migrate import upgrade
from checkrein.shell.store import Store
from checkrein_audit import export
from checkrein_audit.erasure import erasures
from checkrein_audit.service import Audit

KEY = Ed25519PrivateKey.generate()
TRUST = Trust([KEY.public_key()])
START = 1_800_000_000.0


def run_id(run):
    return f"run_{run:028x}"


def record(run, number, kind="model.replied", *, tenant="default", time=START, principal=None, **data):
    subject = Subject(run_id(run), tenant, "shop", "support", f"{run + 1:032x}")
    return Recorded(
        subject, "planner", number, kind, time, Raw(json.dumps(data, ensure_ascii=False).encode()), principal
    )


def runs(*numbers, **options):
    return [record(run, number, note=f"{run}-{number}", **options) for run in numbers for number in (1, 2, 3)]


class Books:
    def __init__(self, database):
        self.database, self.now, self.published = database, START, []
        self._tasks = []

    async def open(self):
        await self.database.write(lambda connection: upgrade(connection, {"audit": Path(files("checkrein_audit"))}))
        self.restart()

    async def stop(self):
        while self._tasks:
            shell, task = self._tasks.pop()
            async with shell._turning:
                task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    def restart(self, notary=None, keep_runs="30d", **settings):
        """Start a process, which `tell` and `export` use from then on. Earlier ones run on until `stop`."""

        async def publish(letters):
            self.published += letters

        self.notary, store = notary or Notary(KEY), Store(self.database)
        config = Config(audit=settings, privacy={"keep_runs": keep_runs})
        self.shell = Shell([Audit(config, store, self.notary)], store, publish, clock=lambda: self.now)
        self._tasks.append((self.shell, asyncio.create_task(self.shell.run())))
        return self.shell

    async def tell(self, records):
        await self.shell.tell("audit", records)

    async def after(self, seconds):
        """Move the clock, and let what has come due happen."""
        self.now += seconds
        self.shell._wake.set()
        for _ in range(2):
            await asyncio.sleep(0.03)
            while self.shell._tasks or self.shell._turning.locked():  # noqa: ASYNC110 - The shell has no event for rest.
                await asyncio.sleep(0.01)

    async def erase(self, ids):
        """Return how many still had content."""
        messages = [each async for each in erasures(self.shell.store, "default", ids, by="ops", reference="request-7")]
        await self.tell(messages)
        return sum(len(each.lines) for each in messages)

    async def checkpoint(self, tenant="default"):
        return await export.current_checkpoint(self.shell, self.notary, tenant)

    async def export(self, tenant="default"):
        pages = export.whole(self.shell, self.notary, await self.checkpoint(tenant))
        return [line async for page in pages for line in page]

    async def verified(self, kept=None, trust=TRUST):
        return verify(await self.export(), trust, kept)

    async def sql(self, statement, **values):
        """What the database's administrator can do, while the service is down."""
        await self.stop()

        def execute(connection):
            result = connection.execute(text(statement), values)
            return result.all() if result.returns_rows else None

        rows = await self.database.write(execute)
        self.now += 2
        self.restart()
        return rows
