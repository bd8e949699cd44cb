"""What an approver sees in a terminal, and what comes of an edit, a quorum and a confirmation."""

import json

import pytest

from checkrein import Client
from tests.world import Reply, call, script, turn

pytestmark = pytest.mark.usefixtures("signed_in")


def pending(client, run_id):
    [approval] = client.list_approvals(status="pending", run_id=run_id, wait=30).items
    return approval


def repaid(world, order):
    return [each.arguments for each in world.received(order, "repay")]


@pytest.fixture
def held_repayment(shop, world, order):
    def hold(amount):
        world.plan(order, "get", *[Reply(body=b'{"total": 1000}')] * 3)
        return pending(shop, shop.start("support", script(call("repay", order_id=order, amount=amount))).id)

    return hold


def test_an_edit_changes_only_the_arguments_that_it_names(checkrein, shop, world, order, held_repayment):
    approval = held_repayment(50)
    edited = checkrein("approve", approval.id, "--edit", '{"amount": 40}', "--as", "maria")
    shop.wait(approval.run_id)

    assert edited.code == 0
    assert '"amount":40' in edited.out.partition("Edited to")[2]
    assert repaid(world, order) == [{"order_id": order, "amount": 40}]
    assert f"2, an edit of {approval.id}" in checkrein("approvals", "--status", "all", "--run", approval.run_id).out


def test_an_edit_that_breaks_the_schema_is_refused(checkrein, shop, held_repayment):
    approval = held_repayment(50)
    refused = checkrein("approve", approval.id, "--edit", '{"amount": "forty"}', "--as", "maria")

    assert refused.code == 1
    assert "amount" in refused.err
    assert shop.get_approval(approval.id) == approval


def test_the_first_vote_of_a_quorum_says_what_it_takes(checkrein, shop, world, order, held_repayment):
    approval = held_repayment(900)
    first = checkrein("approve", approval.id, "--as", "fiona")

    assert (first.code, repaid(world, order)) == (0, [])
    assert first.out.endswith("Your vote is counted. It takes 2 of finance.\n")
    second = checkrein("approve", approval.id, "--as", "frank").out
    assert "approve by fiona" in second
    assert "Approved: repay" in second
    shop.wait(approval.run_id)
    assert repaid(world, order) == [approval.arguments]


def test_the_sdk_edits_a_call_into_a_stricter_approval(shop, world, order, held_repayment):
    first = held_repayment(50)
    with Client(token="token-of-maria") as maria:
        edited = maria.decide(first.id, "approve", digest=first.digest, arguments=first.arguments | {"amount": 900})
    second = pending(shop, first.run_id)

    assert (edited.status, second.level, second.replaces, second.votes) == ("superseded", "strict", first.id, [])
    assert [(panel.roles, panel.quorum) for panel in second.approvers] == [(("finance",), 2)]
    assert (second.facts, repaid(world, order)) == ({"order": {"total": 1000}}, [])


def test_the_requester_confirms_with_approve(checkrein, shop, world, order):
    turns = call("get_order", order_id=order), call("close", order_id=order)
    confirmation = pending(shop, shop.start("support", script(*turns), context={"account": 7}).id)

    assert "decided by  the requester" in checkrein("approve", confirmation.id).out
    shop.wait(confirmation.run_id)
    assert [each.arguments for each in world.received(order, "close")] == [{"order_id": order, "account": 7}]


def test_nobodys_words_can_hide_or_forge_part_of_an_approval(checkrein, shop, world, order):
    trick, shown, long_id = (
        "\x1b[2K\x9b\u202e\u200b\u3164\nstatus",
        r"\u001b[2K\u009b\u202e\u200b\u3164\nstatus",
        2**64 - 59,
    )
    world.plan(order, "get", Reply(body=json.dumps({"total": 1000, "payer": long_id, "note": trick}).encode()))
    reply = turn(call("repay", order_id=order, amount=50, note=trick)) | {"text": trick}
    task = script(reply, key="@").replace("@", "\x9b\u202e\u200b\u3164", 1)
    approval = pending(shop, shop.start("support", task, context={"payer": long_id, trick: 1}).id)
    listed = checkrein("approvals", "--run", approval.run_id).out
    lines = {line.partition("  ")[0]: line for line in listed.splitlines()}

    assert [name for name in ("arguments", "facts", "context", "model says") if shown not in lines[name]] == []
    assert r'"\u009b\u202e\u200b\u3164\"' in lines["task"]
    assert all(f'"payer":{long_id}' in lines[name] for name in ("facts", "context"))
    assert lines["model says"].endswith("(its own words, unchecked)")
    assert "notable" in lines["rules"]
    assert "requested by shop" in lines["run"]
    assert [line.split()[0] for line in listed.splitlines()].count("status") == 1

    as_json = checkrein("approvals", "--run", approval.run_id, "--json")
    assert as_json.json["items"][0]["facts"]["order"] == {"total": 1000, "payer": long_id, "note": trick}
    rejected = checkrein("reject", approval.id, "--as", "maria", "--comment", trick).out
    shop.wait(approval.run_id)
    afterwards = checkrein("approvals", "--status", "all", "--run", approval.run_id).out
    assert f"reject by maria: {shown}" in afterwards
    for out in (listed, as_json.out, rejected, afterwards, checkrein("show", approval.run_id).out):
        assert out.replace("\n", "").isprintable()
