"""Planted values reach tools and approvers, and nothing that is kept for auditors or operators."""

import base64
import json
import re

from checkrein.redaction import MASK
from tests.e2e.api import body, eventually, only_embedded, only_on_kafka
from tests.e2e.topics import cloud_event
from tests.world import Reply, call, script, turn

PERSONAL = [
    "jane.planted@example.com",
    "4111111111111111",
    "DE89370400440532013000",
    "13812345678",
    "11010519491231002X",
    "EMP-004711",
]
SENSITIVE = NICKNAME, DIAGNOSIS = "Bluebell", "rare gout"


def leaks(text, planted):
    """Bytes travel as base64, so that is looked into as well."""
    decoded = (
        base64.b64decode(each[: len(each) // 4 * 4])
        for each in re.findall(r'"([\w+/]{16,})=*"', text)
        if "_" not in each and each.isascii()
    )
    whole = text + b"".join(decoded).decode(errors="replace")
    return [value for value in planted if value in whole]


def test_planted_values_reach_the_tool_and_the_approver_and_nothing_else(
    request, platform, api, client, world, order, variables, receiver, tables_with
):
    planted = [*PERSONAL, variables["SHOP_KEY"], "token-of-ops"]
    prose = f"请联系{'，'.join(planted)}谢谢"
    found = {"card": 4111111111111111, "raw": json.dumps({"text": prose}), "diagnosis": DIAGNOSIS, "total": 42.5}
    world.plan(order, "get_customer", Reply(body=json.dumps(found).encode()))
    world.plan(order, "email", Reply(400, json.dumps({"error": f"{prose} {DIAGNOSIS}"}).encode()))
    # The scripted model reads its part from the input, so there even the later turns stand ahead of their time.
    run = api.start(
        turn(call("get_customer", order_id=order, note=prose, nickname=NICKNAME), saying=f"{NICKNAME}: {prose}"),
        call("crash", note=prose, nickname=NICKNAME),
        call("email", order_id=order),
        call("refund", order_id=order, note=f"{NICKNAME} {prose}"),
        f"Done for {NICKNAME}: {prose}",
        context={"customer": PERSONAL[0]},
    )

    assert api.pending(run)["arguments"]["note"] == f"{NICKNAME} {prose}"
    api.approve(run, comment=f"{prose} has {DIAGNOSIS}")
    assert api.finish(run)["output"] == f"Done for {NICKNAME}: {prose}"
    assert world.received(order, "refund")[0].arguments["note"] == f"{NICKNAME} {prose}"

    api.recorded(run, "run.completed", "approval.approved")
    eventually(lambda: api.records(run, "call.succeeded", at_least=2))
    spans = receiver.trace(run["trace_id"], "invoke_agent support", "execute_tool refund")
    kept = {
        "export": api.ask("auditor", "GET", "/v1/audit/export").text,
        "csv": api.ask("auditor", "GET", "/v1/audit/export", params={"format": "csv"}).text,
        "spans": repr(spans),
        "logs": "".join(platform.log(service) for service in platform.processes),
    }
    if "audit" in platform.processes:
        records = request.getfixturevalue("topics").records("checkrein.inbox.audit")
        kept["topic"] = b"".join(each.value for each in records).decode()
    assert {name: leaks(text, [*planted, *SENSITIVE]) for name, text in kept.items()} == {name: [] for name in kept}
    for value in (*planted, *SENSITIVE):
        assert not any(name.startswith("audit_") for name in tables_with(value))
    assert "nobody is called [sensitive:" in kept["logs"]

    [approved], [result, _] = api.records(run, "approval.approved"), api.records(run, "call.succeeded")
    assert approved["approver"] == "maria@staff.example"
    assert result["result"]["total"] == 42.5
    assert api.records(run, "approval.requested")[0]["arguments"]["order_id"] == order
    # Each service has masked the address, and all with one key.
    pseudonym = client("auditor").pseudonym_of(PERSONAL[0].upper())
    about = [each for each in api.items("auditor", "/v1/audit/records", pseudonym=pseudonym) if each["run_id"]]
    with_mask = [each for each in api.timeline(run) if f"[email:{pseudonym}]" in json.dumps(each)]
    assert sorted(each["id"] for each in about) == sorted(each["id"] for each in with_mask)
    assert {each["stream"].partition("_")[0] for each in about} == {"planner", "executor", "approval"}
    assert api.items("rival", "/v1/audit/records", pseudonym=pseudonym) == []
    assert {"pseudonym": pseudonym} in [
        each["data"] for each in api.items("auditor", "/v1/audit/records", type="audit.value_sought")
    ]


def test_a_value_that_only_a_result_gave_away_is_masked_in_what_the_model_says(api, world, order):
    world.plan(order, "get_customer", Reply(body=json.dumps({"diagnosis": DIAGNOSIS}).encode()))
    run = api.run(call("get_customer", order_id=order), f"She has {DIAGNOSIS}.")

    [end], [_, reply] = api.records(run, "run.completed"), api.records(run, "model.replied", at_least=2)
    assert MASK.sub("*", reply["content"]) == MASK.sub("*", end["output"]) == "She has *."


@only_embedded
def test_a_remembered_value_hides_no_call_and_an_invented_tool_stays_out_of_the_envelope(api, order):
    secrets = (call("get_customer", order_id=order, nickname=word) for word in ("model", "customer", "tool", NICKNAME))
    run = api.run(*secrets, call(f"{NICKNAME}_Smith"))

    started = api.items("auditor", "/v1/audit/records", run_id=run["id"], tool="get_customer", verdict="allowed")
    [refused] = api.items("auditor", "/v1/audit/records", run_id=run["id"], verdict="denied")
    assert len(started) == 4
    assert (refused["tool"], MASK.sub("*", refused["data"]["tool"])) == (None, "*_Smith")


@only_on_kafka
def test_a_dead_letter_shows_masks_and_is_redriven_with_the_real_record(
    api, topics, world, order, reconfigure, tables_with
):
    note, planted = " ".join(PERSONAL), [*PERSONAL, "opaque-credential"]
    event = cloud_event(order, {"text": script(call("email", order_id=order, note=note), key=order)})
    headers = [("content-type", b"application/cloudevents+json"), ("x-api-key", b"opaque-credential")]
    place = topics.send("privacy.tickets", event, headers)
    [letter] = eventually(lambda: [each for each in api.items("ops", "/v1/dead-letters") if each["offset"] == place[2]])

    shown = body(api.ask("ops", "GET", f"/v1/dead-letters/{letter['id']}"))
    topics.event("checkrein.dead-letters", "checkrein.dead_letter", id=letter["id"])
    on_topics = [each.value for name in ("dead-letters", "inbox.audit") for each in topics.records(f"checkrein.{name}")]
    assert leaks(json.dumps(shown) + b"".join(on_topics).decode(), planted) == []
    assert len(MASK.findall(shown["value"])) == len(PERSONAL)

    reconfigure("planner", ticket_input="event.data.text")
    body(api.ask("ops", "POST", f"/v1/dead-letters/{letter['id']}/redrive"), 202)
    assert eventually(lambda: world.received(order))[0].arguments["note"] == note
    reconfigure("planner")
