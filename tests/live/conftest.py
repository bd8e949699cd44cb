"""These tests install a model and keep every core busy, so only `pytest tests/live --live` collects them."""

import pytest

from examples.demo import models


def pytest_addoption(parser):
    parser.addoption("--live", action="store_true", help="run the tests that use a live local model")


def pytest_ignore_collect(config):
    return None if config.getoption("--live") else True


@pytest.fixture(scope="session")
def live_model():
    with models.local() as model:
        yield model
