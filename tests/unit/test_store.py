"""The shell's storage, on both databases."""

import asyncio
import random
import time
import uuid
from importlib.resources import files
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from checkrein.errors import ConfigError, Refusal
from checkrein.messages import Message
from checkrein.shell.batch import Batch, Process
from checkrein.shell.database import ConflictError, Postgres, Sqlite
from checkrein.shell.loop import Shell
from checkrein.shell.migrate import upgrade
from checkrein.shell.service import Service
from checkrein.shell.state import Bookmark
from checkrein.shell.store import Store
from checkrein.shell.tables import PAYLOADS
from checkrein_approval.service import Approvals
from checkrein_audit.service import Audit
from checkrein_executor.service import Executor
from checkrein_planner.service import Planner

SERVICES = [Planner, Executor, Approvals, Audit]
PACKAGES = {each.tables.service: Path(files(f"checkrein_{each.tables.service}")) for each in SERVICES}


class Count(Message):
    name: str
    broken: bool = False


class Counter(Service):
    """Counts in the planner's table of bookmarks."""

    tables = Planner.tables
    inbox = (Count,)

    def decide(self, step, message):
        counter = step.get(Bookmark, message.name) or step.add(Bookmark(message.name, {0: 0}))
        counter.offsets[0] += 1
        if message.broken:
            raise RuntimeError("a bug in a state machine")
        return counter.offsets[0]


@pytest.fixture(params=["sqlite", "postgres"])
async def database(request, tmp_path):
    if request.param == "sqlite":
        database = Sqlite(tmp_path)
    else:
        database = Postgres(request.getfixturevalue("postgres").create_database(f"store_{uuid.uuid4().hex}"))
    await database.write(lambda connection: upgrade(connection, PACKAGES))
    yield database
    await database.close()


async def decided(store, *messages):
    process = Process({"planner": Counter()}, "me", time.time, random.Random(), has_kafka=False)
    batch = Batch(process, [("planner", message) for message in messages], store.cached)
    while missing := batch.advance():
        batch.loaded |= await store.load(missing)
    return batch


async def test_the_migrations_yield_the_tables_that_the_code_uses(database):
    def differences(connection):
        options = {"include_name": lambda name, kind, _: not (kind == "table" and name.endswith("_version"))}
        metadata = [PAYLOADS.metadata, *(each.tables.metadata for each in SERVICES)]
        return compare_metadata(MigrationContext.configure(connection, opts=options), metadata)

    await database.write(lambda connection: upgrade(connection, PACKAGES))
    assert await database.read(differences) == []


async def test_tables_from_a_newer_release_are_left_alone(database):
    await database.write(lambda connection: connection.exec_driver_sql("UPDATE audit_version SET version_num = '99'"))
    with pytest.raises(ConfigError, match="newer Checkrein"):
        await database.write(lambda connection: upgrade(connection, PACKAGES))


@pytest.mark.parametrize("existing", [False, True])
async def test_a_batch_that_decided_on_a_stale_row_writes_nothing(database, existing):
    ours, theirs = Store(database), Store(database)
    if existing:
        await ours.commit(await decided(ours, Count("shared")))
    stale = await decided(ours, Count("alone"), Count("shared"))
    await theirs.commit(await decided(theirs, Count("shared")))
    with pytest.raises(ConflictError):
        await ours.commit(stale)
    assert (await decided(ours, Count("alone"), Count("shared"))).answers == {0: 1, 1: 2 + existing}


async def test_a_message_that_breaks_its_state_machine_fails_alone_and_leaves_no_trace(database):
    shell = Shell([Counter()], Store(database))
    stepping = asyncio.create_task(shell.run())
    asked = [shell.ask("planner", Count("n", broken=number == 3)) for number in range(8)]
    answers = await asyncio.gather(*asked, return_exceptions=True)
    stepping.cancel()
    await asyncio.wait([stepping])
    assert isinstance(answers.pop(3), Refusal)
    assert answers == [1, 2, 3, 4, 5, 6, 7]


async def test_the_first_read_after_a_restart_of_postgres_works(postgres):
    database = Postgres(postgres.url)

    def one(connection):
        return connection.exec_driver_sql("SELECT 1").scalar()

    await asyncio.gather(*(database.read(one) for _ in range(4)))
    await asyncio.to_thread(postgres.kill)
    await asyncio.to_thread(postgres.start)
    assert await asyncio.gather(*(database.read(one) for _ in range(4))) == [1] * 4
    await database.close()
