"""Programs that speak only Kafka start runs, decide them and learn the outcome. A bad record harms no other."""

import json
import secrets
from dataclasses import replace

import pytest

from checkrein.settings import SERVICES
from tests.e2e.api import body, effects, eventually, only_on_kafka, problem
from tests.e2e.decisions import new_secret, signed
from tests.e2e.topics import STRUCTURED, cloud_event, damaged
from tests.world import call

pytestmark = only_on_kafka

RETURNS = "shop.returns"


def binary_headers(event_id):
    return [("ce_specversion", b"1.0"), ("ce_type", b"shop.returned"), ("ce_source", b"/shop"), ("ce_id", event_id)]


def send_decision(topics, secret, approval, approver="maria", tamper=lambda value: value):
    decision = signed(secret, approval, approver)
    return replace(decision, value=tamper(decision.value)).publish(topics)


def runs_caused_by(api, event_id):
    return api.items("ops", "/v1/runs", cause_id=event_id)


def run_a_return(api, topics, order):
    """Publish a return and wait for its run, which shows that every earlier record of the topic has been read."""
    topics.send(RETURNS, cloud_event(order, damaged(order)))
    [run] = eventually(lambda: runs_caused_by(api, order))
    return api.finish(run)


def dead_letters_at(api, place):
    letters = api.items("ops", "/v1/dead-letters")
    return [each for each in letters if (each["topic"], each["partition"], each["offset"]) == place]


def test_an_event_becomes_an_approved_action_with_nothing_but_kafka(platform, topics, variables, world, order):
    topics.send(RETURNS, cloud_event(order, damaged(order, "refund"), subject="returns/7"))
    requested = topics.event("checkrein.approvals", "checkrein.approval.requested", arguments={"order_id": order})
    approval = requested["data"]
    assert world.actions(order) == []

    send_decision(topics, variables["DESK_SECRET"], approval)
    approved = topics.event("checkrein.approvals", "checkrein.approval.approved", id=approval["id"])["data"]
    outcome = topics.event("checkrein.runs", "checkrein.run.completed", id=approval["run_id"])

    assert [(vote["approver"], vote["system"]) for vote in approved["votes"]] == [("maria", "desk")]
    assert outcome["specversion"] == "1.0"
    assert outcome["data"]["cause"] == {"source": "/shop", "id": order, "subject": "returns/7"}
    assert effects(outcome["data"]) == [("refund", "done")]
    assert world.actions(order) == ["refund"]


def test_public_events_carry_the_same_objects_as_http(api, topics, order):
    run = api.start(call("refund", order_id=order))
    rejected = api.reject(run)
    completed = api.finish(run)
    stuck = api.run(call("broken_write"))

    assert topics.event("checkrein.approvals", "checkrein.approval.rejected", id=rejected["id"])["data"] == rejected
    assert topics.event("checkrein.runs", "checkrein.run.completed", id=run["id"])["data"] == completed
    assert topics.event("checkrein.runs", "checkrein.run.needs_attention", id=stuck["id"])["data"] == stuck


def test_a_binary_cloud_event_starts_a_run_under_its_trace(api, topics, world, order):
    trace_id = secrets.token_hex(16)
    headers = [*binary_headers(order.encode()), ("traceparent", f"00-{trace_id}-00f067aa0ba902b7-01".encode())]
    topics.send(RETURNS, json.dumps(damaged(order)).encode(), [*headers, ("content-type", b"application/json")])
    [run] = eventually(lambda: runs_caused_by(api, order))

    assert api.finish(run)["trace_id"] == trace_id
    assert world.actions(order) == ["email"]


def test_plain_json_is_one_run_per_record(api, topics, world, order):
    for _ in range(2):
        topics.send(RETURNS, json.dumps(damaged(order)).encode(), headers=[])

    assert eventually(lambda: world.actions(order), lambda actions: len(actions) >= 2) == ["email"] * 2


def test_plain_json_is_one_run_per_id_if_the_trigger_names_one(api, topics, world, order):
    for ticket in (order, order, f"{order}-later"):
        topics.send("shop.tickets", json.dumps({"ticket": ticket, **damaged(ticket)}).encode(), headers=[])
    eventually(lambda: runs_caused_by(api, f"{order}-later"))

    [run] = runs_caused_by(api, order)
    api.finish(run)
    assert world.actions(order) == ["email"]


def test_one_source_and_id_is_one_run(api, topics, world, order):
    for source in ("/shop", "/shop", "/outlet"):
        topics.send(RETURNS, cloud_event(order, damaged(order), source=source))
    run_a_return(api, topics, f"{order}-later")

    runs = [api.finish(run) for run in runs_caused_by(api, order)]
    assert sorted(run["cause"]["source"] for run in runs) == ["/outlet", "/shop"]
    assert world.actions(order) == ["email"] * 2


def test_an_event_that_fails_the_condition_is_passed_over(api, topics, order):
    place = topics.send(RETURNS, cloud_event(order, damaged(order) | {"reason": "unwanted"}))
    run_a_return(api, topics, f"{order}-later")

    assert runs_caused_by(api, order) == []
    assert dead_letters_at(api, place) == []


def test_an_event_from_before_the_trigger_existed_is_not_run(api, topics, world, order, old_order):
    run_a_return(api, topics, order)

    assert runs_caused_by(api, old_order) == []
    assert world.actions(old_order) == []


@pytest.mark.parametrize(
    "forgery",
    [
        pytest.param({"secret": new_secret()}, id="another secret"),
        pytest.param({"tamper": lambda value: value.replace(b"/desk", b"/disk")}, id="altered"),
    ],
)
def test_a_decision_without_a_valid_signature_is_dead_lettered(api, topics, variables, world, order, forgery):
    run = api.start(call("refund", order_id=order))
    place = send_decision(topics, **{"secret": variables["DESK_SECRET"], "approval": api.pending(run)} | forgery)

    [letter] = eventually(lambda: dead_letters_at(api, place))
    assert "sign" in letter["reason"]
    assert api.pending(run)["votes"] == []
    assert world.actions(order) == []


@pytest.mark.parametrize(
    ("approver", "change"),
    [("omar", {}), ("ops", {}), ("rival", {}), ("nobody", {}), ("maria", {"digest": "0" * 64})],
    ids=["own request", "no approver", "another tenant", "no principal", "stale digest"],
)
def test_a_signed_decision_that_breaks_a_rule_is_refused_aloud(api, topics, variables, world, order, approver, change):
    run = api.start(call("refund", order_id=order), who="omar")
    approval = api.pending(run)
    send_decision(topics, variables["DESK_SECRET"], approval | change, approver)

    topics.event("checkrein.approvals", "checkrein.approval.decision_refused", id=approval["id"])
    assert api.pending(run)["votes"] == []
    assert world.actions(order) == []


@pytest.mark.parametrize(
    ("value", "headers"),
    [
        pytest.param(b'{"specversion": "1.0", "id":', STRUCTURED, id="broken JSON"),
        pytest.param(None, [], id="null value"),
        pytest.param(bytes(range(256)), [], id="binary value"),
        pytest.param(cloud_event("bad", damaged("bad")), [*STRUCTURED, ("origin", b"\xff\xfe")], id="binary header"),
        pytest.param(json.dumps(damaged("bad")).encode(), binary_headers(None), id="null header"),
        pytest.param(cloud_event("no-script", {"reason": "damaged"}), STRUCTURED, id="missing field"),
    ],
)
def test_a_bad_record_is_dead_lettered_alone(api, topics, world, order, value, headers):
    topics.send(RETURNS, cloud_event(order, damaged(order)))
    place = topics.send(RETURNS, value, headers, key=b"key")
    run_a_return(api, topics, f"{order}-later")

    [letter] = eventually(lambda: dead_letters_at(api, place))
    published = topics.event("checkrein.dead-letters", "checkrein.dead_letter", id=letter["id"])["data"]
    assert published["reason"] == letter["reason"]
    assert eventually(lambda: world.actions(order)) == world.actions(f"{order}-later") == ["email"]
    assert world.actions("bad") == []


@pytest.mark.parametrize("service", [service for service in SERVICES if service != "gateway"])
def test_garbage_in_an_inbox_is_dead_lettered_and_the_service_goes_on(api, topics, world, order, service):
    garbage = [(b"\xc1\xff{", []), (None, []), (b'{"type": "Unheard"}', [("traceparent", b"\xff"), ("x", None)])]
    subject = {"run_id": "run 1", "tenant": "default", "requester": "shop", "agent": "support", "trace_id": "a" * 32}
    garbage.append((json.dumps({"message": "purge.1", "subject": subject}).encode(), []))
    places = [topics.send(f"checkrein.inbox.{service}", value, headers, key=b"key") for value, headers in garbage]
    eventually(lambda: [len(dead_letters_at(api, place)) for place in places], lambda found: found == [1] * 4)
    assert "run_id" in dead_letters_at(api, places[-1])[0]["reason"]
    run = api.start(call("refund", order_id=order))
    api.approve(run)

    assert api.finish(run)["status"] == "completed"
    assert world.actions(order) == ["refund"]


def test_a_dead_letter_can_be_inspected_by_an_operator_of_its_tenant(api, topics, order):
    place = topics.send(RETURNS, order.encode() + b"\xff", [("origin", b"till-4")])
    [listed] = eventually(lambda: dead_letters_at(api, place))
    path = f"/v1/dead-letters/{listed['id']}"
    letter = body(api.ask("ops", "GET", path))

    assert (letter["value"], letter["headers"]) == (f"{order}\\xff", {"origin": "till-4"})
    assert (letter["service"], letter["status"]) == ("planner", "dead")
    problem(api.ask("rival", "GET", path), 404)
    problem(api.ask("auditor", "POST", f"{path}/redrive"), 403)


def test_a_redriven_record_that_is_still_bad_is_dead_again(api, topics):
    place = topics.send(RETURNS, b"{")
    [letter] = eventually(lambda: dead_letters_at(api, place))
    body(api.ask("ops", "POST", f"/v1/dead-letters/{letter['id']}/redrive"), 202)

    eventually(lambda: [each["status"] for each in dead_letters_at(api, place)], lambda statuses: "dead" in statuses)


def test_a_redrive_after_a_fix_never_makes_a_second_run(api, redeploy, topics, world, order):
    resent = f"{order}-resent"
    places = [
        topics.send("shop.tickets", json.dumps({"ticket": ticket, "text": damaged(ticket)["script"]}).encode(), [])
        for ticket in (order, resent)
    ]
    letters = [eventually(lambda place=place: dead_letters_at(api, place))[0] for place in places]
    topics.send("shop.tickets", json.dumps({"ticket": resent, **damaged(resent)}).encode(), [])
    eventually(lambda: world.actions(resent))

    redeploy("planner", TICKET_INPUT="event.data.text if event.data.text is defined else event.data.script")
    for letter in letters[::-1] * 2:
        assert body(api.ask("ops", "POST", f"/v1/dead-letters/{letter['id']}/redrive"), 202)["status"] == "redriven"
    [run] = eventually(lambda: runs_caused_by(api, order))
    api.finish(run)

    assert [len(runs_caused_by(api, ticket)) for ticket in (order, resent)] == [1, 1]
    assert world.actions(order) == world.actions(resent) == ["email"]
