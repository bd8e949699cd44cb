"""One platform for each mode. Split, it has two planners, so that a stream can move between them."""

import secrets
from pathlib import Path

import pytest

from checkrein import Client
from deploy.local import Kafka, Platform
from examples.serving import in_background
from tests.e2e.api import Api, body
from tests.providers.server import Models

CONFIG = Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="package")
def models():
    models = Models()
    with in_background(models.application) as models.url:
        yield models


@pytest.fixture(scope="package")
def variables(world, models):
    return {"WORLD_URL": world.url, "MODELS_URL": models.url}


@pytest.fixture(scope="package")
def embedded(variables, tmp_path_factory):
    with Platform(CONFIG, tmp_path_factory.mktemp("providers"), variables) as platform:
        yield platform


@pytest.fixture(scope="package")
def split(variables, postgres, tmp_path_factory):
    """It has a broker of its own, since another platform on the shared one would take its messages."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as kafka:
        database_url, folder = postgres.create_database("providers"), tmp_path_factory.mktemp("providers")
        with Platform(CONFIG, folder, variables, kafka.bootstrap, database_url, {"planner": 2}) as platform:
            yield platform


@pytest.fixture
def platform(request):
    platform = request.getfixturevalue(getattr(request, "param", "embedded"))
    yield platform
    assert not [service for service in platform.processes if "Traceback" in platform.log(service)]


@pytest.fixture
def order():
    return f"order-{secrets.token_hex(6)}"


@pytest.fixture
def api(platform, order):
    with Api(platform.url, order) as api:
        yield api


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
