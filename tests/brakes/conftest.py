from pathlib import Path

import pytest

from tests.brakes.operator import Operator


@pytest.fixture(scope="session")
def config():
    return Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="session")
def replicas():
    return {"executor": 2}


@pytest.fixture(scope="session")
def topics(topics):
    topics.create("shop.returns", "shop.bulk", "shop.mail", "flood.orders")
    return topics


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
