"""The project that `checkrein init` writes, served as it is, with only the model replaced."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from dotenv import dotenv_values

from deploy.local import Platform
from tests.world import call, script

SDK_PAGE = Path(__file__).parents[2] / "docs" / "sdk.md"
TASK = script(call("get_order", order_id="A1"), call("refund_order", order_id="A1", amount=42.5), "Refunded.")


@pytest.fixture(autouse=True)
def starter(clean_slate, checkrein, world, tmp_path, monkeypatch):
    checkrein("init")
    with Platform(Path("checkrein.yaml"), tmp_path / "server", {"LLM_BASE_URL": f"{world.url}/llm"}) as server:
        monkeypatch.setenv("CHECKREIN_URL", server.url)
        yield


def test_a_refund_runs_once_approved_by_the_command_that_the_run_suggests(checkrein, spawn):
    following = spawn("run", "support", TASK)
    hint = next(line for line in following.stdout if line.startswith("Waiting"))
    assert not Path("refunds.jsonl").exists()

    approved = checkrein(*shlex.split(hint.partition("checkrein ")[2]))
    rest = following.stdout.read()

    assert approved.code == 0
    assert '"amount":42.5' in approved.out
    assert following.wait() == 0
    assert [rest.count(type) for type in ("approval.approved", "run.completed", "run.started")] == [1, 1, 0]
    [refund] = map(json.loads, Path("refunds.jsonl").read_text().splitlines())
    assert (refund["order_id"], refund["amount"], refund["asked_by"]) == ("A1", 42.5, "requester")


def test_the_examples_in_the_sdks_manual_run(monkeypatch):
    for name in ("CHECKREIN_TOKEN", "APPROVER_TOKEN"):
        monkeypatch.setenv(name, dotenv_values(".env")[name])
    examples = "\n".join(re.findall(r"```python\n(.*?)```", SDK_PAGE.read_text(), re.DOTALL))
    program = examples.replace('"Refund order A1"', repr(TASK))

    _, outcome, listed = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()

    assert outcome == "completed [('refund_order', 'done')]"
    assert listed.endswith(" Refunded.")
