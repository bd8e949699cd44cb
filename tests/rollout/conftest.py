"""One platform for each mode. A test may change its config, and the next one finds the usual again."""

import pytest

from tests.rollout.deployment import Deployment, usual_config


@pytest.fixture(scope="session")
def topics(topics):
    topics.create("rollout.returns", "rollout.tickets")
    return topics


@pytest.fixture(scope="session")
def embedded(bubblewrap, world, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("rollout"), {"WORLD_URL": world.url}) as platform:
        yield platform


@pytest.fixture(scope="module")
def split(world, kafka, topics, postgres, tmp_path_factory):
    where = {"kafka": kafka.bootstrap, "database_url": postgres.create_database("rollout")}
    folder = tmp_path_factory.mktemp("rollout")
    with Deployment(folder, {"WORLD_URL": world.url}, **where, replicas={"planner": 2}) as platform:
        yield platform


@pytest.fixture
def platform(request, world):
    platform = request.getfixturevalue(getattr(request, "param", "embedded"))
    yield platform
    world.release()
    (platform.folder / ".env").unlink(missing_ok=True)
    platform.write(usual_config())
    platform.reload()
    logs = [process.log.read_text() for replicas in platform.processes.values() for process in replicas]
    assert not any("Traceback" in log for log in logs), logs
