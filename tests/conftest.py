"""Servers that are slow to start, shared by the whole session. A test that stops one starts it again."""

import signal

import pytest

from deploy.local import Kafka, Postgres
from deploy.local.bubblewrap import provide_bubblewrap
from tests.world import World

pytest.register_assert_rewrite("tests.e2e.api")


def pytest_configure():
    # A background job inherits an ignored SIGINT, and would pass that on to the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of one folder share their servers, so they stay together when several workers run."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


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
