"""The data set, and an embedded server that holds the retail policy."""

import json
import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from deploy.local import Platform
from tests.e2e.api import Api
from tests.retail.conversations import Mall


@dataclass
class Task:
    id: int
    customer: str
    calls: list


@pytest.fixture(scope="session")
def folder():
    root = os.environ.get("CHECKREIN_TEST_DATA")
    if not root or not (folder := Path(root, "tau2-retail")).is_dir():
        pytest.skip("CHECKREIN_TEST_DATA does not name a folder that holds tau2-retail")
    return folder


@pytest.fixture(scope="session")
def database(folder):
    text = (folder / "db.json").read_bytes()
    yield (database := json.loads(text))
    assert database == json.loads(text), "a shop has changed a record that all shops share"


@pytest.fixture(scope="session")
def tasks(folder, database):
    return [
        Task(
            int(task["id"]),
            _customer(database, task["user_scenario"]["instructions"]["known_info"].lower()),
            [(action["name"], action["arguments"]) for action in task["evaluation_criteria"]["actions"]],
        )
        for task in json.loads((folder / "tasks.json").read_bytes())
    ]


@pytest.fixture(scope="session")
def mall(folder):
    with Mall() as mall:
        yield mall


@pytest.fixture(scope="session")
def api(mall, tmp_path_factory):
    with _serve(mall, tmp_path_factory.mktemp("retail"), confirm_within="10m") as api:
        yield api


@pytest.fixture
def impatient_api(mall, tmp_path):
    with _serve(mall, tmp_path, confirm_within="50ms") as api:
        yield api


@contextmanager
def _serve(mall, folder, confirm_within):
    variables = {"WORLD_URL": mall.url, "CONFIRM_WITHIN": confirm_within}
    config = Path(__file__).with_name("checkrein.yaml")
    with Platform(config, folder, variables) as platform, Api(platform.url, None) as api:
        yield api
        assert "Traceback" not in platform.log("executor")


def _customer(database, known):
    """Sign the customer in by what they know of themself. The calls, which are to be judged, play no part."""
    [customer] = [
        id
        for id, user in database["users"].items()
        if id in known
        or user["email"].lower() in known
        or all(part.lower() in known for part in (user["address"]["zip"], *user["name"].values()))
    ]
    return customer
