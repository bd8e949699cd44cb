"""The witness and the roles, on PostgreSQL."""

import random
import secrets
import time
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import delete, select

from checkrein.messages import Subject
from checkrein.shell.batch import Batch, Process
from checkrein.shell.migrate import upgrade
from checkrein.shell.postgres import Postgres
from checkrein.shell.store import Store
from checkrein_executor.messages import Attempt
from checkrein_executor.tables import MARKS, TABLES
from checkrein_executor.witness import KEEP_MARKS_SECONDS, Witness, declare_restore
from deploy.local import Postgres as Server
from deploy.variables import SERVICES

ATTEMPT = Attempt(
    Subject("run_1", "default", "shop", "support", "1" * 32), {}, "run_1.1.0", 1, "pay", {}, 0, 0, "model"
)


class Topic:
    def __init__(self):
        self._values = []

    async def publish(self, letters):
        self._values += [bytes(letter.value) for letter in letters]

    async def tail(self, topic, count):
        return self._values[-count:]


@pytest.fixture
async def database(postgres):
    database = Postgres(postgres.create_database(f"witness_{secrets.token_hex(4)}"))
    await database.write(lambda connection: upgrade(connection, {"executor": Path(files("checkrein_executor"))}))
    yield database
    await database.close()


async def attempt(database, witness, count, at):
    """Commit and publish so many marks."""
    store, executor = Store(database), SimpleNamespace(tables=TABLES, gathers=None, decide=witness.mark)
    process = Process({"executor": executor}, "me", lambda: at, random.Random(1), has_kafka=False)
    batch = Batch(process, [("executor", ATTEMPT)] * count, store.cached)
    batch.advance()
    await store.commit(batch)
    for each in batch.answers.values():
        assert await witness.objection(each, 30) is None
    return [each.mark for each in batch.answers.values()]


async def test_old_marks_are_dropped_and_only_a_forgotten_one_shows_a_restore(database):
    witness = Witness(database, topic := Topic())
    await attempt(database, witness, 5, time.time() - 2 * KEEP_MARKS_SECONDS)
    kept = await attempt(database, witness, 900, time.time())
    assert set(await database.read(lambda connection: connection.scalars(select(MARKS.c.id)).all())) == set(kept)

    await (restarted := Witness(database, topic)).check()
    assert not restarted.restored_at

    await database.write(lambda connection: connection.execute(delete(MARKS).where(MARKS.c.id == kept[0])))
    await (restored := Witness(database, topic)).check()
    assert restored.restored_at


async def test_a_replica_learns_of_a_restore_that_another_has_declared(database):
    await (witness := Witness(database, Topic())).check()
    await database.write(declare_restore)
    await witness.catch_up()
    assert witness.restored_at


def test_the_roles_can_be_made_without_a_superuser(tmp_path):
    with Server(tmp_path) as server:
        admin = "CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'secret'", "CREATE DATABASE managed OWNER admin"
        server.client("psql", "--dbname=postgres", *(f"--command={each}" for each in admin))
        env = {"PGUSER": "admin", "PGPASSWORD": "secret"} | {f"{name}_DATABASE_PASSWORD": name for name in SERVICES}
        server.client(
            "psql", "--dbname=managed", "--file", Path(__file__).parents[2] / "deploy/postgres/roles.sql", env=env
        )
        env = {"PGUSER": "checkrein_audit", "PGPASSWORD": "AUDIT"}
        assert (
            server.client("psql", "--dbname=managed", "-Atc", "SELECT current_schema", env=env).strip() == env["PGUSER"]
        )
