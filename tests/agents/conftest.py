"""One platform for each mode. The split one has a broker of its own."""

from pathlib import Path

import pytest

from deploy.local import Kafka, Platform
from tests.e2e.conftest import api, order, platform  # noqa: F401 - They are fixtures here too.

CONFIG = Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="package")
def embedded(world, tmp_path_factory):
    with Platform(CONFIG, tmp_path_factory.mktemp("embedded"), {"WORLD_URL": world.url}) as served:
        yield served


@pytest.fixture(scope="package")
def split(world, postgres, tmp_path_factory):
    folder, database_url = tmp_path_factory.mktemp("split"), postgres.create_database("agents")
    with (
        Kafka(tmp_path_factory.mktemp("broker")) as broker,
        Platform(CONFIG, folder, {"WORLD_URL": world.url}, broker.bootstrap, database_url) as served,
    ):
        yield served
