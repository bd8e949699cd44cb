"""A folder with a project in it, no variables but the model's, and a command that evaluates cases there."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.cli.conftest import checkrein, dead_url  # noqa: F401 - These are fixtures.

CONFIG = Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CONFIG, tmp_path)
    for name in list(os.environ):
        if name.startswith(("CHECKREIN_", "LLM_")) or name.endswith(("_TOKEN", "_URL")):
            monkeypatch.delenv(name)


@pytest.fixture
def live(world, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", f"{world.url}/llm")


@pytest.fixture
def evaluate(checkrein, live):  # noqa: F811 - It is the fixture.
    def run(*cases, options=()):
        if cases:
            named = [{"name": f"case {at}", "agent": "support", **case} for at, case in enumerate(cases)]
            Path("golden.yaml").write_text(json.dumps(named, indent=1, ensure_ascii=False))
        return checkrein("eval", "golden.yaml", *options)

    return run


@pytest.fixture
def edit():
    def replace(old, new, file="checkrein.yaml"):
        text = Path(file).read_text()
        assert old in text
        Path(file).write_text(text.replace(old, new, 1))

    return replace
