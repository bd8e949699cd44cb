"""The tutorial, the quick starts and the how-tos, played from their own text against a real server."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue
from threading import Thread

import pytest

from tests.docs.pages import page
from tests.docs.terminal import Terminal
from tests.world import World, call

REFUND = [call("get_order", order_id="A1"), call("refund_order", order_id="A1", amount=42.5), "Refunded."]


@pytest.fixture
def model():
    with World() as world:
        yield world


@pytest.fixture
def terminal(model):
    with Terminal(f"{model.url}/llm") as terminal:
        yield terminal


@contextmanager
def inbox():
    """A webhook's address, and a queue of the bodies and headers that it is sent."""
    posts = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.put((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


def commands(of):
    return [line.partition("#")[0].strip() for code in of.code("sh") for line in code.splitlines()]


def test_the_tutorial(terminal, model):
    for task in re.findall(r'run helpdesk "(.*?)"', page("tutorial").text):
        _, login, *_, system = task.split()
        model.learn(task, call("get_employee", login=login), call("grant_access", login=login, system=system), "Done.")
    model.learn("Say OK.", "OK.")

    for language, code in page("tutorial").blocks("sh", "console", "python", "yaml"):
        if file := {"python": "tools.py", "yaml": "checkrein.yaml"}.get(language):
            (terminal.folder / file).write_text(code)
        else:
            terminal.play(language, code)

    log = (terminal.folder / "access.log").read_text()
    assert log.splitlines() == ["granted ada wiki", "granted ada billing", "revoked ada billing"]


def test_the_quick_start_and_then_the_how_tos(terminal, model):
    model.learn("Refund order A1", *REFUND)
    model.learn("Where is order A1?", "On its way.")
    *setup, run, approve = commands(page("README.md"))
    for line in setup:
        terminal.type(line)
    following = terminal.leave_waiting(run)
    refunds = terminal.folder / "refunds.jsonl"
    assert not refunds.exists()

    terminal.type(approve)

    assert following.wait() == 0
    assert [json.loads(line)["amount"] for line in refunds.read_text().splitlines()] == [42.5]

    assert json.loads(terminal.type(page("http").code("sh")[0]))["effects"][0]["code"] == "already_done"
    (terminal.folder / "follow.py").write_text(page("streaming").code("python")[0])
    assert terminal.type("python follow.py") == "On its way."
    terminal.env["CHECKREIN_TOKEN"] = terminal.env["OPERATOR_TOKEN"]
    for address in ("audit", "brakes#the-kill-switch", "privacy#erase-one-subject"):
        terminal.play("sh", page(address).code("sh")[0])
    assert len(refunds.read_text().splitlines()) == 1


def test_an_approval_system_made_of_the_pages_code_approves_a_refund(terminal, model, monkeypatch):
    how_to, desk = page("approval-systems#connect-an-approval-system"), {}
    model.learn("Refund order A1", *REFUND)
    terminal.type("checkrein init")
    with (terminal.folder / "checkrein.yaml").open("a") as config:
        config.write(how_to.code("yaml")[0])
    secret = terminal.type("printf %s " + re.search(r"whsec_\$\(.*?\)", how_to.text)[0])
    monkeypatch.setenv("DESK_SECRET", secret)
    monkeypatch.setenv("CHECKREIN_URL", terminal.url)
    exec("\n".join(how_to.code("python")), desk)

    with inbox() as (url, posts):
        terminal.env |= {"DESK_SECRET": secret, "DESK_WEBHOOK_URL": url}
        terminal.type("checkrein serve")
        following = terminal.leave_waiting('checkrein run support "Refund order A1"')
        approval = desk["requested_approval"](*posts.get(timeout=60))
        answer = desk["decide"](approval, "approver", "approve")

        assert answer.json()["status"] == "approved"
        assert following.wait() == 0
    assert len((terminal.folder / "refunds.jsonl").read_text().splitlines()) == 1


def test_the_chinese_quick_start_has_the_readmes_commands():
    english = commands(page("README.md"))

    assert commands(page("README.zh-CN.md"))[: len(english)] == english
