from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def config():
    return Path(__file__).with_name("checkrein.yaml")
