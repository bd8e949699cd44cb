"""One platform for each mode. The split one has two executors, and a broker of its own."""

import secrets
from pathlib import Path

import pytest

from deploy.local import Kafka, Platform
from tests.brakes.operator import Operator
from tests.e2e.topics import Topics

CONFIG = Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture(scope="package")
def topics(broker):
    topics = Topics(broker.bootstrap)
    topics.create("shop.returns", "shop.bulk", "shop.mail", "flood.orders")
    return topics


@pytest.fixture(scope="package")
def embedded(world, tmp_path_factory):
    with Platform(CONFIG, tmp_path_factory.mktemp("embedded"), {"WORLD_URL": world.url}) as platform:
        yield platform


@pytest.fixture(scope="package")
def split(world, broker, topics, postgres, tmp_path_factory):
    folder, database_url = tmp_path_factory.mktemp("split"), postgres.create_database("brakes")
    variables = {"WORLD_URL": world.url}
    with Platform(CONFIG, folder, variables, broker.bootstrap, database_url, replicas={"executor": 2}) as platform:
        yield platform


@pytest.fixture(params=["embedded", "split"])
def platform(request):
    """Whatever a test does to it, it logs no traceback."""
    platform = request.getfixturevalue(request.param)
    replicas = [(service, replica) for service, ports in platform.ports.items() for replica in range(len(ports))]
    logged = {each: len(platform.log(*each)) for each in replicas}
    yield platform
    for each, length in logged.items():
        assert "Traceback" not in platform.log(*each)[length:]


@pytest.fixture
def order():
    return f"order-{secrets.token_hex(6)}"


@pytest.fixture
def api(platform, world, order):
    """It leaves no open run and no stop behind."""
    with Operator(platform.url, order) as api:
        yield api
        for who in ("ops", "rival", "flooder"):
            api.bulk("cancel", who, preview=False)
            for target in api.stops(who):
                api.lift(target, who)
        world.release()
