"""The shell's storage, on both databases."""

import asyncio
import json
import random
import sys
import threading
import time
import uuid
from functools import partial
from importlib.resources import files
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from checkrein.errors import ConfigError, Refusal
from checkrein.messages import Message
from checkrein.shell.batch import Batch, Process
from checkrein.shell.brakes import Brake
from checkrein.shell.database import ConflictError
from checkrein.shell.driver import fetch
from checkrein.shell.loop import Shell
from checkrein.shell.migrate import upgrade
from checkrein.shell.postgres import Postgres
from checkrein.shell.service import Service
from checkrein.shell.sqlite import Sqlite
from checkrein.shell.state import Bookmark
from checkrein.shell.store import Store, _page
from checkrein.shell.tables import PAYLOADS
from checkrein_approval.service import Approvals
from checkrein_approval.tables import APPROVALS
from checkrein_audit.service import Audit
from checkrein_executor.service import Executor
from checkrein_planner.service import Planner

SERVICES = [Planner, Executor, Approvals, Audit]
PACKAGES = {each.tables.service: Path(files(f"checkrein_{each.tables.service}")) for each in SERVICES}


class Count(Message):
    name: str
    broken: bool = False
    braked: bool = False


class Counter(Service):
    """Counts in the planner's table of bookmarks."""

    tables = Planner.tables
    inbox = (Count,)

    def decide(self, step, message):
        counter = step.get(Bookmark, message.name) or step.add(Bookmark(message.name, {0: 0}))
        counter.offsets[0] += 1
        if message.braked:
            step.get(Brake, "all") or step.add(Brake("all"))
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
    await store.decide(batch)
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


async def test_rows_of_several_tables_are_found_whatever_their_ids_hold(database):
    names = ['"', "\\", "a,b", "[1]", "{}", "NULL", "1", "订单 😀", *(f"many {number}" for number in range(40_000))]
    await Store(database).commit(await decided(Store(database), *map(Count, names)))
    keys = [(Planner.tables.of[Bookmark], name) for name in names]
    rows = await Store(database).load([*keys, (PAYLOADS, "1")])
    assert [json.loads(rows[key].body)["id"] for key in keys] == names
    assert rows[PAYLOADS, "1"].body is None


async def test_a_row_that_every_step_reads_costs_no_query_of_its_own(database, monkeypatch):
    monkeypatch.setattr("checkrein.shell.store.MAX_CACHE_BYTES", 2000)
    store, queries = Store(database), []
    await store.commit(await decided(store, Count("first", braked=True)))
    await store.commit(await decided(store, Count("second", braked=True)))
    monkeypatch.setattr(store, "load", lambda keys, load=store.load: queries.append(keys) or load(keys))
    for number in range(20):
        await store.commit(await decided(store, Count(str(number), braked=True)))
    assert len(queries) == 20


@pytest.mark.parametrize("failure", [RuntimeError, ConflictError])
async def test_a_write_that_breaks_off_is_not_committed_by_a_later_one(database, failure):
    def break_off(connection):
        connection.exec_driver_sql("INSERT INTO planner_leases VALUES ('half', 1e12)")
        raise failure("broke off")

    with pytest.raises(failure):
        await database.write(break_off)
    for _ in range(5):
        assert await Store(database).renew_lease(Planner.tables.leases, "me", now=0, until=1) == {"me"}


async def test_a_slow_disk_leaves_the_event_loop_free(tmp_path, monkeypatch):
    database, threads = Sqlite(tmp_path), []
    monkeypatch.setattr(
        database, "_commit", lambda commit=database._commit: threads.append(threading.current_thread()) or commit()
    )
    for quick_seconds in (60, 0, 0):
        monkeypatch.setattr("checkrein.shell.sqlite.QUICK_COMMIT_SECONDS", quick_seconds)
        await database.write(lambda connection: None)
    await database.close()
    assert [each is threading.current_thread() for each in threads] == [False, True, False]


async def test_a_message_that_breaks_its_state_machine_fails_alone_and_leaves_no_trace(database):
    shell = Shell([Counter()], Store(database))
    stepping = asyncio.create_task(shell.run())
    asked = [shell.ask("planner", Count("n", broken=number == 3)) for number in range(8)]
    answers = await asyncio.gather(*asked, return_exceptions=True)
    stepping.cancel()
    await asyncio.wait([stepping])
    assert isinstance(answers.pop(3), Refusal)
    assert answers == [1, 2, 3, 4, 5, 6, 7]


async def test_a_request_that_began_to_wait_on_a_lone_replica_hears_of_a_second_ones_commit(postgres, monkeypatch):
    monkeypatch.setattr("checkrein.shell.watch.LONE_POLL_SECONDS", 600)
    database = Postgres(postgres.create_database(f"store_{uuid.uuid4().hex}"))
    await database.write(lambda connection: upgrade(connection, PACKAGES))
    first, second = (Shell([Counter()], Store(database)) for _ in range(2))
    stepping = [asyncio.create_task(first.run())]
    await first.ask("planner", Count("other"))
    look = partial(first.store.get, Bookmark, Planner.tables.of[Bookmark], "n")
    waiting = asyncio.create_task(first.watchers.wait("n", 600, look, bool))
    await first.ask("planner", Count("other"))
    stepping.append(asyncio.create_task(second.run()))
    await second.ask("planner", Count("n"))
    assert (await waiting).offsets == {0: 1}
    for task in stepping:
        task.cancel()
    await asyncio.wait(stepping)
    await database.close()


async def test_a_plan_that_was_made_for_a_small_table_is_not_kept(postgres, monkeypatch):
    monkeypatch.setattr("checkrein.shell.postgres.PLAN_SECONDS", 0.05)
    store = Store(Postgres(postgres.create_database(f"store_{uuid.uuid4().hex}")))
    await store.database.write(lambda connection: upgrade(connection, PACKAGES))
    wanted = {"tenant": "default", "run_id": "none"}
    find = _page(APPROVALS, tuple(wanted), newest=False, continued=False)
    fill = """INSERT INTO approval_requests (id, revision, tenant, requester, run_id, status, body)
        SELECT 'approval_' || md5(n::text), 1, 'default', 'shop', 'run_' || md5(n::text), 'approved', ''
        FROM generate_series({}, {}) n"""
    rows_read = """SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid))
        FROM pg_index WHERE indrelid = 'approval_requests'::regclass"""

    def read_after_growth(connection):
        connection.exec_driver_sql(fill.format(1, 400))
        for _ in range(10):
            fetch(connection, find, wanted | {"limit": 100})
        connection.exec_driver_sql(fill.format(401, 5000))
        connection.exec_driver_sql("SELECT pg_sleep(0.1)")
        before = connection.exec_driver_sql(rows_read).scalar()
        fetch(connection, find, wanted | {"limit": 100})
        return connection.exec_driver_sql(rows_read).scalar() - before

    assert await store.database.write(read_after_growth) == 0
    await store.database.close()


async def test_the_first_read_after_a_restart_of_postgres_works(postgres):
    database = Postgres(postgres.url)

    def one(connection):
        return connection.exec_driver_sql("SELECT 1").scalar()

    await asyncio.gather(*(database.read(one) for _ in range(4)))
    await asyncio.to_thread(postgres.kill)
    await asyncio.to_thread(postgres.start)
    assert await asyncio.gather(*(database.read(one) for _ in range(4))) == [1] * 4
    await database.close()


async def test_a_purge_holds_on_to_none_of_its_ids(database):
    store, run_id = Store(database), uuid.uuid4().hex

    async def purge(run_id):
        batch = await decided(store)
        batch.purged[PAYLOADS, "default"].append(run_id)
        await store.commit(batch)

    await purge("the first compiles the statement")
    references = sys.getrefcount(run_id)
    await purge(run_id)
    assert sys.getrefcount(run_id) == references
