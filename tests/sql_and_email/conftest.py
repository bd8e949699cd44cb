"""Real databases, a real mail server, and tools that are loaded from a config and run as the executor runs them."""

import asyncio
import json
import sqlite3
import time
import uuid
from contextlib import closing

import asyncpg
import pytest

from checkrein.config.loading import load_config
from checkrein.messages import Subject
from checkrein_executor.messages import Attempt
from checkrein_executor.tools.registry import register_tools
from tests.sql_and_email.mail_server import Mailbox

SUBJECT = Subject("run", "default", "shop", "support", "a" * 32)
TABLES = """
CREATE TABLE orders (id BIGINT PRIMARY KEY, customer TEXT, total NUMERIC, placed DATE);
INSERT INTO orders VALUES (1, 'ann', 10.5, '2026-01-05'), (2, 'bob', 20, '2026-02-06'), (3, 'ann', 30, '2026-02-07');
CREATE TABLE secrets (word TEXT);
INSERT INTO secrets VALUES ('hidden');
"""


class Database:
    def __init__(self, kind, url):
        self.kind, self.url = kind, url

    async def execute(self, statements):
        if self.kind == "sqlite":
            with closing(self._connect()) as connection:
                connection.executescript(statements)
        else:
            await self._on_postgres("execute", statements)

    async def column(self, query):
        if self.kind == "sqlite":
            with closing(self._connect()) as connection:
                return [row[0] for row in connection.execute(query)]
        return [row[0] for row in await self._on_postgres("fetch", query)]

    def _connect(self):
        return sqlite3.connect(self.url.removeprefix("sqlite:///"))

    async def _on_postgres(self, method, text):
        connection = await asyncpg.connect(self.url)
        try:
            return await getattr(connection, method)(text)
        finally:
            await connection.close()


class Tool:
    def __init__(self, registered):
        self.check, self._runtime = registered.check, registered.runtime

    async def call(self, seconds=20, **arguments):
        self.check(arguments)
        now = time.time()
        attempt = Attempt(SUBJECT, {}, "run.1.0", 1, "it", arguments, now, now + seconds, "model")
        [outcome] = [each async for each in self._runtime.run(attempt)]
        await asyncio.sleep(0)  # Lets a closed connection's socket go.
        return outcome

    async def result(self, **arguments):
        outcome = await self.call(**arguments)
        assert outcome.kind == "done", outcome
        return json.loads(outcome.text)


@pytest.fixture
def write_config(tmp_path):
    def write(**sections):
        (path := tmp_path / "checkrein.yaml").write_text(json.dumps(sections))
        return path

    return write


@pytest.fixture
def tool(write_config):
    return lambda **it: Tool(register_tools(load_config(write_config(tools={"it": it})), None, time.time)["it"])


@pytest.fixture(scope="session")
def postgres_url(postgres):
    return postgres.create_database("sql_tools")


@pytest.fixture(params=["postgres", "sqlite"])
async def database(request, tmp_path):
    if request.param == "sqlite":
        database, wipe = Database("sqlite", f"sqlite:///{tmp_path}/shop.db"), ""
    else:
        database = Database("postgres", request.getfixturevalue("postgres_url"))
        wipe = "DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public;"
    await database.execute(wipe + TABLES)
    return database


@pytest.fixture
def mailbox():
    with (mailbox := Mailbox()).running():
        yield mailbox


@pytest.fixture
def key():
    return uuid.uuid4().hex
