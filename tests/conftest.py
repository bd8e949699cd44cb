"""Servers that are slow to start. The tests of one folder share them, and keep apart by using orders of their own.

A folder gets a platform by defining `config`, and may redefine `variables`, `replicas` and `topics`. A test that asks
for `platform` or `api` then runs in both modes, unless it is marked `only_on_kafka` or `only_embedded`.
"""

import os
import secrets
import signal
from collections import Counter
from unittest.mock import patch

import pytest

from deploy.local import Kafka, Platform, Postgres
from deploy.local.bubblewrap import provide_bubblewrap
from tests.world import World

pytest.register_assert_rewrite("tests.e2e.api")

from tests.e2e.api import Api  # noqa: E402 - Its assertions are rewritten only if it is imported after that.
from tests.e2e.topics import Topics  # noqa: E402 - As above.

TOOLS_THAT_RAISE = ("python_tools.py", "careless_tools.py")


def pytest_configure():
    # A background job inherits an ignored SIGINT, and would pass that on to the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of one folder stay together when several workers run."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """Each folder is a session of its own, so no test depends on which folders its worker happened to run before."""
    if nextitem and nextitem.path.parent != item.path.parent:
        return item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    return None


@pytest.fixture(scope="session")
def world():
    with World() as world:
        yield world


@pytest.fixture(scope="session")
def bubblewrap():
    """A platform finds it only if that is started afterwards."""
    with patch.dict(os.environ):
        provide_bubblewrap()
        yield


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A platform's topics have fixed names, so a folder's second split platform needs a broker of its own."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as postgres:
        yield postgres


@pytest.fixture(scope="session")
def topics(kafka):
    return Topics(kafka.bootstrap)


@pytest.fixture(scope="session")
def variables(world):
    return {"WORLD_URL": world.url}


@pytest.fixture(scope="session")
def replicas():
    return {}


@pytest.fixture(scope="session")
def embedded(config, variables, tmp_path_factory):
    with Platform(config, tmp_path_factory.mktemp("embedded"), variables) as platform:
        yield platform


@pytest.fixture(scope="session")
def split(config, variables, kafka, topics, postgres, replicas, tmp_path_factory):
    folder, database_url = tmp_path_factory.mktemp("split"), postgres.create_database("split")
    with Platform(config, folder, variables, kafka.bootstrap, database_url, replicas) as platform:
        yield platform


@pytest.fixture(scope="session")
def tended(world):
    """Yields a platform for one test, and makes it whole again. It must have logged no traceback but a tool's own."""
    checked = Counter()

    def tend(platform):
        yield platform
        world.release()
        unread = []
        for service, processes in platform.processes.items():
            for replica, process in enumerate(processes):
                if not process.running:
                    platform.start(service, replica)
                unread.append(platform.log(service, replica)[checked[process] :])
                checked[process] += len(unread[-1])
        tracebacks = [text for log in unread for text in log.split("Traceback")[1:]]
        assert [text for text in tracebacks if not any(tools in text for tools in TOOLS_THAT_RAISE)] == []

    return tend


@pytest.fixture(params=["embedded", "split"])
def platform(request, tended):
    yield from tended(request.getfixturevalue(request.param))


@pytest.fixture
def order():
    return f"order-{secrets.token_hex(6)}"


@pytest.fixture
def api(platform, order):
    with Api(platform.url, order) as api:
        yield api
