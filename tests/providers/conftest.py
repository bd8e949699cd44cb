"""One platform for each mode. Split, it has two planners, so that a stream can move between them."""

from pathlib import Path

import pytest

from checkrein import Client
from examples.serving import in_background
from tests.e2e.api import body
from tests.providers.server import Models


@pytest.fixture(scope="session")
def config():
    return Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="session")
def replicas():
    return {"planner": 2}


@pytest.fixture(scope="session")
def models():
    models = Models()
    with in_background(models.application) as models.url:
        yield models


@pytest.fixture(scope="session")
def variables(world, models):
    return {"WORLD_URL": world.url, "MODELS_URL": models.url}


@pytest.fixture
def platform(request, tended):
    yield from tended(request.getfixturevalue(getattr(request, "param", "embedded")))


@pytest.fixture
def shop(platform):
    with Client(platform.url, "token-of-shop") as client:
        yield client


@pytest.fixture
def start(api, models, order):
    """Plan the models' answers, and start a run that gets them."""

    def start(*answers, agent="support", task="", **fields):
        models.plan(order, *answers)
        return body(
            api.ask("shop", "POST", "/v1/runs", json={"agent": agent, "input": f"{order} {task}", **fields}), 202
        )

    return start
