import socket
from pathlib import Path

import pytest

from tests.e2e.decisions import new_secret
from tests.e2e.topics import cloud_event, damaged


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
def old_order():
    """An order whose return is published before the platform first starts."""
    return "old-order"


@pytest.fixture(scope="session")
def topics(topics, old_order):
    topics.create("shop.returns", "shop.tickets")
    topics.send("shop.returns", cloud_event(old_order, damaged(old_order)))
    return topics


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
