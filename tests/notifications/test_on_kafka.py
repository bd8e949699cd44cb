"""Split services on real Kafka and PostgreSQL: the webhook beside the topic, and the ticket example."""

import os
import sys
from pathlib import Path

import httpx
import pytest

from deploy.local import Process
from examples.serving import in_background
from examples.tickets.api import application
from tests.e2e.api import body, eventually
from tests.e2e.topics import Topics
from tests.world import USUAL, Reply, call


@pytest.fixture
def platform(split, tended):
    yield from tended(split)


@pytest.fixture
def tickets(split, kafka, variables, tmp_path):
    with in_background(application("ticket-key")) as url:
        command = [sys.executable, "-m", "examples.tickets.bridge", "--kafka", kafka.bootstrap, "--tickets", url]
        env = os.environ | {"TICKETS_KEY": "ticket-key", "TICKETS_SECRET": variables["TICKETS_SECRET"]}
        bridge = Process(command, tmp_path / "bridge.log", env, cwd=Path(__file__).parents[2])
        bridge.start()
        try:
            with httpx.Client(base_url=url, headers={"X-Api-Key": "ticket-key"}, trust_env=False) as client:
                yield client
        finally:
            bridge.kill()


def test_a_webhook_is_retried_and_carries_the_same_bytes_as_the_topic(api, kafka, hooks, order):
    hooks.answer("desk", order, Reply(500))
    run = api.start(call("refund", order_id=order, account=2**63 + 1))
    eventually(lambda: hooks.seen("desk", order))
    hooks.answer("desk", order, USUAL)
    api.reject(run)
    sent = {hooks.take("desk", order, event).body for event in ("requested", "rejected")}
    topics = Topics(kafka.bootstrap)
    topics.event("checkrein.approvals", "checkrein.approval.rejected", run_id=run["id"])
    assert sent == {each.value for each in topics.records("checkrein.approvals") if order.encode() in each.value}


def test_an_answered_ticket_decides_its_approval(api, tickets, hooks, world, order):
    api.start(call("refund", order_id=f"{order}-theirs"), key=f"{order}-theirs", who="rival")
    hooks.take("rival_desk", f"{order}-theirs")
    run = api.start(call("refund", order_id=order, account=2**63 + 1))
    approval = api.pending(run)

    def ticket():
        return body(tickets.get("/tickets")).get(approval["id"])

    def answer(person):
        tickets.post(f"/tickets/{approval['id']}/answers", json={"person": person, "decision": "approve"})

    assert eventually(ticket)["details"] == approval
    answer("shop")
    assert "role approver" in eventually(lambda: ticket()["note"])
    assert world.received(order, "refund") == []
    answer("maria")
    assert api.finish(run)["status"] == "completed"
    assert [each.arguments["account"] for each in world.received(order, "refund")] == [2**63 + 1]
    eventually(lambda: ticket()["status"] == "approved")
    assert {each["details"]["tenant"] for each in body(tickets.get("/tickets")).values()} == {"default"}
