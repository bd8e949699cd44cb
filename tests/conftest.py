"""Servers that are slow to start, shared by the whole session. A test that stops one starts it again."""

import pytest

from deploy.local import Kafka, Postgres
from deploy.local.bubblewrap import provide_bubblewrap
from tests.world import World

pytest.register_assert_rewrite("tests.e2e.api")


@pytest.fixture(scope="session")
def world():
    with World() as world:
        yield world


@pytest.fixture(scope="session")
def bubblewrap():
    provide_bubblewrap()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as postgres:
        yield postgres
