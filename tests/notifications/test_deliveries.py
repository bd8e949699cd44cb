"""Events reach their destinations, and only those, without Kafka."""

import sqlite3
from contextlib import closing

import pytest
from standardwebhooks import Webhook

from tests.e2e.api import body, eventually
from tests.e2e.decisions import signed
from tests.world import HOLD, USUAL, Reply, call


@pytest.fixture
def stored(folder):
    """The deliveries that wait in the database for an approval."""

    def look(approval):
        [path] = [each for each in (folder / "all-0").iterdir() if each.suffix in (".db", ".sqlite", ".sqlite3")]
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            rows = database.execute("SELECT body, due_at FROM approval_deliveries").fetchall()
        return [row for row in rows if approval["id"].encode() in row[0]]

    return look


def test_a_system_is_sent_signed_events_and_answers_with_a_decision(api, hooks, variables, world, order, stored):
    run = api.start(call("refund", order_id=order, account=2**63 + 1))
    hook, secret = hooks.take("desk", order), variables["DESK_SECRET"]
    approval = Webhook(secret).verify(hook.body, hook.headers)["data"]
    assert hook.headers["content-type"] == "application/cloudevents+json"
    assert hook.headers["traceparent"].split("-")[1] == run["trace_id"]
    assert approval == api.pending(run)
    assert approval["arguments"]["account"] == 2**63 + 1

    assert signed(variables["RIVAL_SECRET"], approval, "maria").post(api).status_code == 404
    assert body(signed(secret, approval, "maria").post(api))["status"] == "approved"
    assert api.finish(run)["status"] == "completed"
    assert len(world.received(order, "refund")) == 1
    assert hooks.take("desk", order, "approved").headers["webhook-id"] != hook.headers["webhook-id"]
    eventually(lambda: not stored(approval))
    assert hooks.events("desk", order) == ["requested", "approved"]


def test_each_tenant_hears_only_of_its_own_approvals(api, hooks, order):
    ours, theirs = f"{order}-ours", f"{order}-theirs"
    api.start(call("refund", order_id=ours), key=ours)
    api.start(call("refund", order_id=theirs), key=theirs, who="rival")
    for name in ("desk", "chat"):
        hooks.take(name, ours)
        hooks.take(f"rival_{name}", theirs)
    for name in ("desk", "chat"):
        assert hooks.seen(name, theirs) == hooks.seen(f"rival_{name}", ours) == []


def test_waiting_and_interrupted_deliveries_survive_kill_9(api, embedded, hooks, variables, order, stored):
    hooks.answer("desk", order, Reply(503, headers={"Retry-After": "1"}))
    hooks.answer("chat", order, HOLD)
    approval = api.pending(api.start(call("refund", order_id=order)))
    eventually(lambda: hooks.seen("chat", order) and any(b"answered 503" in row for row, _ in stored(approval)))
    embedded.kill("approval")
    hooks.answer("desk", order, USUAL)
    hooks.answer("chat", order, USUAL)
    embedded.start("approval")

    first, last = hooks.seen("desk", order)[0], hooks.take("desk", order)
    Webhook(variables["DESK_SECRET"]).verify(last.body, last.headers)
    assert (last.headers["webhook-id"], last.body) == (first.headers["webhook-id"], first.body)
    assert int(last.headers["webhook-timestamp"]) > int(first.headers["webhook-timestamp"])
    assert hooks.take("chat", order).headers["authorization"] == "Bearer hush-header"
    eventually(lambda: not stored(approval))


def test_retry_after_sets_the_next_attempt(api, hooks, order, stored):
    hooks.answer("desk", order, Reply(429, headers={"Retry-After": "3000"}))
    approval = api.pending(api.start(call("refund", order_id=order)))
    [due_at] = eventually(lambda: [due_at for row, due_at in stored(approval) if b"answered 429" in row])
    [refused] = hooks.seen("desk", order)
    assert due_at >= int(refused.headers["webhook-timestamp"]) + 3000


def test_a_refusal_with_status_200_is_retried_then_given_up_and_no_secret_is_kept(
    api, embedded, hooks, variables, folder, order, stored
):
    hooks.answer("bot", order, Reply(body=b'{"code": 19024, "msg": "bad key hush-bot"}'))
    run = api.start(call("refund", order_id=order))
    approval = api.pending(run)
    [record] = api.records(run, "delivery.abandoned")
    assert (record["destination"], record["event"]) == ("notifications.bot", "requested")
    assert "code 19024" in record["error"]
    assert record["attempts"] == len(hooks.seen("bot", order))
    eventually(lambda: rf"gave up delivering the event \"requested\" of {approval['id']}" in embedded.log("approval"))
    eventually(lambda: not stored(approval))
    kept = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert order.encode() in kept
    for secret in ("hush", hooks.url.removeprefix("http://"), variables["DESK_SECRET"]):
        assert secret.encode() not in kept


def test_nobody_is_called_to_decide_what_has_been_settled(api, hooks, order, stored):
    for name in ("chat", "desk"):
        hooks.answer(name, order, Reply(503))
    run = api.start(call("nag", order_id=order))
    eventually(lambda: all("reminded" in [each.event for each in hooks.seen(name, order)] for name in ("chat", "desk")))
    approval = api.reject(run)
    eventually(lambda: not any(b'"reminded"' in row or b'"name":"chat"' in row for row, _ in stored(approval)))
    for name in ("chat", "desk"):
        hooks.answer(name, order, USUAL)
    eventually(lambda: not stored(approval))
    assert hooks.events("chat", order) == []
    assert sorted(hooks.events("desk", order)) == ["rejected", "requested"]


def test_a_channel_hears_what_its_roles_can_decide(api, hooks, order, stored):
    wire, cancel = f"{order}-wire", f"{order}-cancel"
    run = api.start(call("wire", order_id=wire), key=wire)
    api.start(call("cancel", order_id=cancel), key=cancel)
    hooks.take("board", wire, "escalated")
    approval = api.approve(run, "fay")
    hooks.take("customers", cancel)
    eventually(lambda: not stored(approval))
    assert hooks.events("board", wire) == ["escalated"]
    assert hooks.events("finance", wire) == ["requested", "approved"]
    assert hooks.seen("finance", cancel) == hooks.seen("customers", wire) == []
