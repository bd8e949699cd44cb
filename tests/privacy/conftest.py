"""One platform for each mode, and a way to look into every one of its tables."""

import asyncio
import secrets
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import asyncpg
import pytest

from checkrein import Client
from examples.serving import in_background
from tests.e2e.api import eventually
from tests.telemetry.receiver import Receiver


@pytest.fixture(scope="session")
def config(tmp_path_factory):
    """A copy, so that `reconfigure` can put files beside it."""
    folder = tmp_path_factory.mktemp("config")
    shutil.copy(Path(__file__).with_name("careless_tools.py"), folder)
    return Path(shutil.copy(Path(__file__).with_name("checkrein.yaml"), folder))


@pytest.fixture(scope="session")
def receiver():
    receiver = Receiver()
    with in_background(receiver.application) as receiver.url:
        yield receiver


@pytest.fixture(scope="session")
def variables(world, receiver):
    spans = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    return {"WORLD_URL": world.url, "SHOP_KEY": secrets.token_hex(12), "CHECKREIN_LOG_LEVEL": "debug", **spans}


@pytest.fixture(scope="session")
def topics(topics):
    topics.create("privacy.tickets")
    return topics


@pytest.fixture
def reconfigure(platform, config):
    """Have a service reload its config with these values for the files that it names, and defaults for the rest."""

    def reload(service, **files):
        for name in ("keep_runs", "ticket_input"):
            config.with_name(name).write_text(files.get(name, ""))
        before = platform.log(service).count("the config was reloaded")
        [process] = platform.processes.get(service) or platform.processes["all"]
        process.send(signal.SIGHUP)
        eventually(lambda: platform.log(service).count("the config was reloaded") > before)
        for name in files:
            config.with_name(name).unlink()

    return reload


@pytest.fixture
def client(platform):
    clients = {}
    yield lambda who: clients.setdefault(who, Client(platform.url, f"token-of-{who}"))
    for each in clients.values():
        each.close()


@pytest.fixture
def tables_with(platform):
    """The names of the tables in which any column of any row holds this text, once it has left the outboxes."""
    [process] = platform.processes.get("audit") or platform.processes["all"]

    async def from_postgres():
        connection = await asyncpg.connect(process.env["CHECKREIN_DATABASE_URL"])
        names = await connection.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        rows = {name: await connection.fetch(f"SELECT * FROM {name}") for (name,) in names}
        await connection.close()
        return rows

    def from_sqlite():
        with closing(sqlite3.connect(Path(process.env["CHECKREIN_DATA_DIR"]) / "checkrein.db")) as connection:
            names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            return {name: connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}

    def look(text):
        tables = asyncio.run(from_postgres()) if "CHECKREIN_DATABASE_URL" in process.env else from_sqlite()
        cells = ((name, cell) for name, rows in tables.items() for row in rows for cell in row)
        return {name for name, cell in cells if text in (cell.decode() if isinstance(cell, bytes) else str(cell))}

    return lambda text: eventually(lambda: look(text), lambda names: not any("outbox" in name for name in names))
