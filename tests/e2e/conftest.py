"""One long-lived platform for each mode. Tests keep apart by using orders of their own.

A test that asks for `platform` or `api` runs in both modes, unless it is marked `only_on_kafka`.
"""

import secrets
import socket
from pathlib import Path

import pytest

from deploy.local import Platform
from tests.e2e.api import Api
from tests.e2e.decisions import new_secret
from tests.e2e.topics import Topics, cloud_event, damaged


@pytest.fixture(scope="session")
def config():
    return Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="session")
def closed_port():
    """A port that refuses connections, and that nothing else can take."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


@pytest.fixture(scope="session")
def variables(world, closed_port):
    return {
        "WORLD_URL": world.url,
        "CLOSED_URL": f"http://127.0.0.1:{closed_port}",
        "DESK_SECRET": new_secret(),
        "RIVAL_DESK_SECRET": new_secret(),
    }


@pytest.fixture(scope="session")
def topics(kafka):
    topics = Topics(kafka.bootstrap)
    topics.create("shop.returns", "shop.tickets")
    return topics


@pytest.fixture(scope="session")
def old_order(topics):
    """An order whose return was published before the platform first started."""
    topics.send("shop.returns", cloud_event("old-order", damaged("old-order")))
    return "old-order"


@pytest.fixture(scope="session")
def embedded(config, variables, tmp_path_factory):
    with Platform(config, tmp_path_factory.mktemp("embedded"), variables) as platform:
        yield platform


@pytest.fixture(scope="session")
def split(config, variables, kafka, postgres, old_order, tmp_path_factory):
    database_url = postgres.create_database("e2e")
    with Platform(config, tmp_path_factory.mktemp("split"), variables, kafka.bootstrap, database_url) as platform:
        yield platform


@pytest.fixture(params=["embedded", "split"])
def platform(request, world):
    """Whatever a test does to it, it logs no traceback but a tool's own, and it is whole again for the next test."""
    platform = request.getfixturevalue(request.param)
    logged = {service: len(platform.log(service)) for service in platform.processes}
    yield platform
    world.release()
    for service, [process] in platform.processes.items():
        if not process.running:
            platform.start(service)
    for service, length in logged.items():
        tracebacks = platform.log(service)[length:].split("Traceback")[1:]
        assert [each for each in tracebacks if "python_tools.py" not in each] == []


@pytest.fixture
def redeploy(platform):
    """Restart a service with other values for variables of its config. They hold until its next restart."""

    def restart(service, **variables):
        [process] = platform.processes.get(service) or platform.processes["all"]
        usual = process.env
        platform.terminate(service)
        process.env = usual | variables
        platform.start(service)
        process.env = usual

    return restart


@pytest.fixture
def order():
    return f"order-{secrets.token_hex(6)}"


@pytest.fixture
def api(platform, order):
    with Api(platform.url, order) as api:
        yield api
