"""`checkrein run` says what a run waits for, and how to give it that."""

import os
import subprocess

import pytest

from deploy.local.platform import CHECKREIN
from tests.e2e.api import body, only_embedded
from tests.world import call, script


def read_until(process, wanted):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if wanted in line:
            return "".join(lines)
    pytest.fail(f"no {wanted!r} in {lines}")


@only_embedded
@pytest.mark.parametrize(("options", "hint"), [((), "checkrein approve "), (("--stream",), "checkrein approvals ")])
def test_a_sub_agents_question_and_approval_are_shown(api, platform, world, order, options, hint):
    question = call("ask_requester", question="Which colour?")
    world.improvise(f"{order}-helper", lambda told: (question, call("refund", order_id=order), "Paid.")[len(told)])
    task = script(call("ask_helper", task=script(key=f"{order}-helper")), key=order)
    variables = os.environ | {"CHECKREIN_URL": platform.url, "CHECKREIN_TOKEN": "token-of-shop"}
    command = [CHECKREIN, "run", "boss", task, *options]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            run = {"id": process.stdout.readline().split()[1], "requester": "shop"}
            assert "Which colour?" in read_until(process, f"checkrein answer {run['id']} TEXT")
            body(api.steer(run, "answer", "shop", text="Blue"), 202)
            read_until(process, hint)
            api.approve({"id": api.read(run)["children"][0]})
            assert (process.wait(), world.actions(order)) == (0, ["refund"])
        finally:
            process.kill()
