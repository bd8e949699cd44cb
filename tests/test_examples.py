"""The demo as its user meets it, and each example's tasks counted at the example's own API.

Replies come from the demo's recording of a real model, except where a test takes the `scripted` model.
"""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest
from aiohttp import web

from deploy.local import Process, free_port
from examples.demo import models
from examples.demo.scenes import SCENES, SHOP
from examples.demo.stage import staged
from examples.demo.story import Story
from examples.serving import in_background
from tests.e2e.api import eventually
from tests.world import call, script

ROOT = Path(__file__).parents[1]
DEMO = [sys.executable, "-m", "examples.demo"]
REFUND_OF_A1001 = {"id": "R2", "order_id": "A1001", "amount": 42.5, "status": "issued"}


@pytest.fixture
def env(tmp_path):
    """No model is named, and temporary files go to `tmp_path`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LLM_")}
    return inherited | {"TMPDIR": str(tmp_path), "NO_COLOR": "1"}


@pytest.fixture(scope="module")
def replayed():
    with models.replayed() as model:
        yield model


@pytest.fixture
def scripted(world):
    return models.Model(f"{world.url}/llm", "scripted")


def run(command, env):
    return subprocess.run(command, env=env, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def counts(output):
    return [int(count) for count in re.findall(r"New refunds at the shop: (\d+)", output)]


@contextmanager
def demo_on_a_terminal(env):
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(DEMO, env=env, cwd=ROOT, start_new_session=True, **streams) as demo:
        os.close(terminal)
        try:
            yield demo, keyboard
        finally:
            demo.terminate()
            os.close(keyboard)


def read(keyboard, until=None):
    """What the terminal shows, up to a text or until the demo has ended."""
    shown = b""
    with suppress(OSError):
        while not (until and until.encode() in shown) and (more := os.read(keyboard, 4096)):
            shown += more
    return shown.decode()


def new_refunds(stage):
    return stage.api.get("/refunds").json()[1:]  # The shop opens with one.


def outcomes(run):
    return [(effect.tool, effect.outcome) for effect in run.effects]


def test_without_a_terminal_the_demo_replays_and_decides_and_says_so(env, tmp_path):
    demo = run([sys.executable, "-X", "importtime", *DEMO[1:]], env)
    assert demo.returncode == 0, demo.stdout
    assert "replayed from a recording of HuggingFaceTB/SmolLM2" in demo.stdout
    assert "the demo decides as maria" in demo.stdout
    assert counts(demo.stdout) == [0, 1]
    assert re.search(r"approval\.requested.*approval\.approved.*call\.succeeded.*run\.completed", demo.stdout, re.S)
    assert not re.search(r"\| +(rattler|psutil|huggingface_hub|deploy)\b", demo.stderr)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("answer", "paid"), [("y", 1), ("n", 0)])
def test_on_a_terminal_the_demo_refunds_only_if_you_say_yes(env, answer, paid):
    with demo_on_a_terminal(env) as (demo, keyboard):
        shown = read(keyboard, until="[y/n]")
        os.write(keyboard, b"perhaps\n")
        shown += read(keyboard, until="[y/n]")
        os.write(keyboard, f"{answer}\n".encode())
        shown += read(keyboard, until="Press Enter")
        address, token = re.search(r"maria +(http\S+)#token=(\w+)", shown).groups()
        with httpx.Client(follow_redirects=True, trust_env=False) as browser:
            inbox = browser.post(address, data={"token": token})
            runs = browser.get(inbox.url.join("/console/runs"))
        os.write(keyboard, b"\n")
        shown += read(keyboard)
        assert demo.wait() == 0, shown
    assert "Refund 640 for order A1003" in inbox.text
    assert runs.text.count('class="run"') == 3
    assert counts(shown) == [0, paid]


def test_ctrl_c_leaves_no_process_and_no_file(env, tmp_path):
    with demo_on_a_terminal(env) as (demo, keyboard):
        read(keyboard, until="[y/n]")
        [server] = psutil.Process(demo.pid).children(recursive=True)
        os.killpg(demo.pid, signal.SIGINT)
        assert "Traceback" not in read(keyboard)
        assert demo.wait() == 130
    assert not server.is_running()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("variable", models.VARIABLES)
def test_the_demo_refuses_part_of_a_model(env, variable):
    demo = run(DEMO, env | {variable: "something"})
    assert (demo.returncode, demo.stdout) == (1, "")
    assert f"needs both LLM_BASE_URL and LLM_MODEL. Set them, or unset {variable}" in demo.stderr


def test_the_demo_asks_the_model_that_is_configured(env):
    asked = []

    async def refuse(request):
        asked.append(((await request.json())["model"], request.headers["Authorization"]))
        return web.json_response({"error": "wrong key"}, status=401)

    app = web.Application()
    app.router.add_post("/chat/completions", refuse)
    with in_background(app) as url:
        demo = run(DEMO, env | models.Model(url, "my-model", api_key="my-key").env)
    assert asked == [("my-model", "Bearer my-key")]
    assert demo.returncode == 1
    assert "Check its api_key" in demo.stdout
    assert "replayed" not in demo.stdout


def test_a_request_that_was_not_recorded_fails_and_says_why(replayed):
    with staged(SHOP, replayed.env) as stage:
        ended = stage.requester.wait(stage.requester.start("support", "Refund order A1003.").id)
        assert (ended.status, new_refunds(stage)) == ("failed", [])
    assert "no reply is recorded for this request" in ended.detail


def test_an_order_is_refunded_once_and_a_rollback_cancels_the_refund(replayed):
    with staged(SHOP, replayed.env) as stage:
        first, second = (Story(SCENES["refund"], stage, lambda _: "approve").tell() for _ in range(2))
        assert new_refunds(stage) == [REFUND_OF_A1001]
        assert outcomes(first) == [("refund_order", "done")]
        assert (second.status, [effect.code for effect in second.effects]) == ("completed", ["already_done"])

        stage.operator.rollback(first.id)
        eventually(lambda: stage.operator.get_run(first.id).status == "rolled_back")
        assert new_refunds(stage) == [REFUND_OF_A1001 | {"status": "cancelled"}]


def test_a_refund_whose_answer_is_lost_is_found_by_the_probe_and_not_sent_again(scripted):
    @web.middleware
    async def lose_answers(request, handler):
        response = await handler(request)
        return web.Response(status=502) if request.method == "POST" else response

    def forgetful_shop(key):
        app = SHOP.application(key)
        app.middlewares.append(lose_answers)
        return app

    scene = replace(SCENES["refund"], input=script(call("refund_order", order_id="A1001", amount=42.5)))
    with staged(replace(SHOP, application=forgetful_shop), scripted.env) as stage:
        started = Story(scene, stage, lambda _: "approve").tell()
        eventually(lambda: outcomes(stage.operator.get_run(started.id)) == [("refund_order", "done")])
        assert new_refunds(stage) == [REFUND_OF_A1001]


def test_the_status_of_a_refund_is_looked_up_and_then_the_customer_gets_one_email(replayed):
    with staged(SHOP, replayed.env) as stage:
        ended = Story(SCENES["status"], stage, lambda _: pytest.fail("this needs no approval")).tell()
        ran = [each.data["tool"] for each in stage.operator.iter_timeline(ended.id) if each.type == "call.succeeded"]
        assert ran == ["get_refund_status", "email_customer"]
        assert [email["to"] for email in stage.api.get("/outbox").json()] == ["ben@example.com"]


@pytest.mark.parametrize(("decision", "sent"), [("approve", 1), ("reject", 0)])
def test_a_heat_warning_is_sent_only_if_it_is_approved(bubblewrap, replayed, decision, sent):
    scene = SCENES["heat"]
    with staged(scene.example, replayed.env) as stage:
        ended = Story(scene, stage, lambda _: decision).tell()
        [approval] = stage.approver.iter_approvals(run_id=ended.id)
        readings = [each.data["result"] for each in stage.operator.iter_timeline(ended.id) if "result" in each.data]
        assert (ended.status, approval.level, readings[0]) == ("completed", "strict", {"celsius": 36})
        assert stage.api.get("/outbox").json() == [approval.arguments | {"asked_by": "station"}] * sent


def test_the_stack_turns_a_published_return_into_one_refund_by_the_commands_that_it_prints(env, tmp_path):
    stack = Process([sys.executable, "-m", "deploy.local", "--port", str(free_port())], tmp_path / "log", env, cwd=ROOT)
    stack.start()
    try:
        stack.wait_until(lambda: "Ctrl-C stops" in stack.output())
        *setup, publish, approvals, approve, runs, _ = re.findall(r"^  (.+)", stack.output(), re.M)

        def paste(command):
            return run(["sh", "-c", "\n".join([*setup, command])], env).stdout

        assert "replayed from a recording" in stack.output()
        assert "Published" in paste(publish)
        [approval_id] = eventually(lambda: re.findall(r"^approval +(\S+)", paste(approvals), re.M))
        assert "Approved" in paste(approve.replace("ID", approval_id))
        eventually(lambda: "completed" in paste(runs))
        key, url = re.search(r"SHOP_KEY=(\w+).* (\S+/refunds)", stack.output(), re.S).groups()
        assert httpx.get(url, headers={"X-Api-Key": key}, trust_env=False).json()[1:] == [REFUND_OF_A1001]
    finally:
        assert stack.terminate() == 0


def test_the_shop_runs_as_a_command_and_answers_only_to_its_key(env, tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "examples.shop.api", "--host", "127.0.0.1", "--port", str(port)]
    assert "SHOP_KEY is not set" in run(command, env | {"SHOP_KEY": ""}).stderr

    shop = Process(command, tmp_path / "shop.log", env | {"SHOP_KEY": "key", "PYTHONUNBUFFERED": "1"}, cwd=ROOT)
    shop.start()
    try:
        shop.wait_until(lambda: "Running on" in shop.output())
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"X-Api-Key": "key"}, trust_env=False) as api:
            payment = {"order_id": "A1001", "amount": 42.5}
            assert api.post("/refunds", json=payment, headers={"X-Api-Key": "other"}).status_code == 401
            assert api.post("/refunds", content="{").status_code == 400
            assert api.post("/refunds", json=payment | {"amount": 43}).status_code == 422
            assert api.post("/refunds", json=payment).json() == REFUND_OF_A1001
    finally:
        shop.kill()
