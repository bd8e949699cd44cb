"""A gated call runs when the right person approves exactly that call, and never otherwise."""

import time
from datetime import datetime

import pytest

from tests.e2e.api import PATIENCE_SECONDS, body, codes, effects, eventually, paid, problem, state
from tests.world import Reply, call, script, turn


def test_a_refund_waits_for_approval_and_then_runs_once(api, world, order):
    run = api.start(call("get_order", order_id=order), call("refund", order_id=order, amount=42.5), "Refunded.")
    approval = api.pending(run)

    assert state(api.read(run, wait=30)) == ("waiting", "approval")
    assert world.actions(order) == ["get_order"]
    assert approval["arguments"] == {"order_id": order, "amount": 42.5}
    assert (approval["tool"], approval["level"], approval["requester"]) == ("refund", "review", "shop")

    decided = body(api.decide(approval, "approve"))
    run = api.finish(run)

    assert decided["status"] == "approved"
    assert [(vote["approver"], vote["decision"]) for vote in decided["votes"]] == [("maria", "approve")]
    assert (run["status"], run["output"], effects(run)) == ("completed", "Refunded.", [("refund", "done")])
    [refund] = world.received(order, "refund")
    assert refund.arguments == approval["arguments"]
    assert world.told(order)[1] == {"ok": True, "result": {"id": refund.id, "order_id": order}}


def test_a_rejected_call_does_not_run_and_the_model_hears_why(api, world, order):
    run = api.start(call("refund", order_id=order))
    assert api.reject(run, comment="Outside the return window")["status"] == "rejected"
    run = api.finish(run)

    assert (run["status"], effects(run)) == ("completed", [("refund", "not_done")])
    assert world.actions(order) == []
    [result] = world.told(order)
    assert result["error"]["code"] == "rejected"
    assert "Outside the return window" in result["error"]["message"]


def test_an_expired_approval_runs_nothing_and_takes_no_late_vote(api, world, order):
    run = api.run(call("urgent_refund", order_id=order))
    [approval] = api.approvals(run)

    assert approval["status"] == "expired"
    problem(api.decide(approval, "approve"), 409)
    assert codes(world.told(order)) == ["approval_expired"]
    assert world.actions(order) == []


def test_after_a_rejected_review_the_model_may_ask_again(api, world, order):
    run = api.start(call("refund", order_id=order, amount=90), call("refund", order_id=order, amount=40))
    api.reject(run)
    api.approve(run)

    assert effects(api.finish(run)) == [("refund", "not_done"), ("refund", "done")]
    assert [each.arguments["amount"] for each in world.received(order)] == [40]


def test_an_approved_strict_call_runs(api, world, order):
    run = api.start(call("wire", order_id=order))

    assert api.approve(run)["level"] == "strict"
    assert effects(api.finish(run)) == [("wire", "done")]
    assert world.actions(order) == ["wire"]


def test_a_strict_refusal_closes_that_tool_and_no_other(api, world, order):
    again = call("wire", order_id=order, note="please")
    run = api.start(call("wire", order_id=order), again, call("email", order_id=order))
    api.reject(run)
    api.finish(run)

    assert codes(world.told(order)) == ["rejected", "tool_closed", "ok"]
    assert len(api.approvals(run)) == 1
    assert world.actions(order) == ["email"]


def test_silence_on_a_strict_call_is_a_refusal(api, world, order):
    api.run(call("urgent_wire", order_id=order), call("urgent_wire", order_id=order, note="please"))

    assert codes(world.told(order)) == ["approval_expired", "tool_closed"]
    assert world.actions(order) == []


def test_only_an_approver_other_than_the_requester_decides(api, world, order):
    run = api.start(call("refund", order_id=order), who="omar")
    approval = api.pending(run)

    for who in ("omar", "shop", "ops", "auditor"):
        problem(api.decide(approval, "approve", who), 403)
    assert api.pending(run)["votes"] == []

    api.reject(run)
    assert effects(api.finish(run)) == [("refund", "not_done")]
    assert world.actions(order) == []


@pytest.mark.parametrize("amount", [1, 1000], ids=["other arguments", "the same arguments"])
def test_the_digest_of_another_call_approves_nothing(api, world, order, amount):
    other = api.pending(api.start(call("refund", order_id=order, amount=amount)))
    run = api.start(call("refund", order_id=order, amount=1000))

    problem(api.decide(api.pending(run), "approve", digest=other["digest"]), 409)
    assert api.pending(run)["votes"] == []
    assert world.actions(order) == []


@pytest.mark.parametrize(("first", "opposite", "sent"), [("approve", "reject", ["refund"]), ("reject", "approve", [])])
def test_the_first_decision_stands_and_may_be_repeated(api, world, order, first, opposite, sent):
    run = api.start(call("refund", order_id=order))
    approval = api.pending(run)
    decided = body(api.decide(approval, first))

    assert body(api.decide(approval, first)) == decided
    problem(api.decide(approval, opposite), 409)
    problem(api.decide(approval, first, "omar"), 409)
    api.finish(run)
    assert world.actions(order) == sent


def test_a_64_bit_id_keeps_every_digit_from_model_to_approver_to_target(api, world, order):
    account = 2**64 - 59
    run = api.start(call("refund", order_id=order, account=account))

    assert api.approve(run)["arguments"]["account"] == account
    api.finish(run)
    assert [each.arguments["account"] for each in world.received(order)] == [account]


def test_an_approval_does_not_carry_over_to_a_tool_whose_target_changed(api, redeploy, world, order):
    run = api.start(call("credit", order_id=order))
    api.pending(run)
    redeploy("executor", CREDIT_ACTION="debit")
    api.approve(run)

    assert effects(api.finish(run)) == [("credit", "not_done")]
    assert codes(world.told(order)) == ["tool_changed"]
    assert world.actions(order) == []


def test_an_approval_shows_the_call_its_facts_its_rule_who_asked_and_the_models_words(api, world, order):
    world.plan(order, "get_order", Reply(body=b'{"total": 100, "payer": 18446744073709551557}'))
    reply = turn(call("repay", order_id=order, amount=80)) | {"text": "The manager has agreed."}
    run = api.start(reply, context={"customer": 7})
    expected = {
        "tenant": "default",
        "run_id": run["id"],
        "trace_id": run["trace_id"],
        "tool": "repay",
        "arguments": {"order_id": order, "amount": 80},
        "facts": {"order": {"total": 100, "payer": 2**64 - 59}},
        "rules": ["over half"],
        "reason": "args.amount > facts.order.total / 2",
        "requester": "shop",
        "task": script(reply, key=order),
        "context": {"customer": 7},
        "model_says": "The manager has agreed.",
        "quorum": 1,
        "revision": 1,
    }
    approval = api.pending(run)

    assert {name: approval[name] for name in expected} == expected
    assert approval["parameters"]["required"] == ["order_id"]


def test_reminders_repeat_until_the_decision(api, world, order):
    run = api.start(call("nagging", order_id=order))
    api.records(run, "approval.reminded", at_least=2)
    api.approve(run)
    api.finish(run)

    recorded = api.recorded(run, "approval.approved", "run.completed")
    assert [each for each in recorded if each.startswith("approval.")][-1] == "approval.approved"
    assert world.actions(order) == ["pay"]


def test_a_stand_in_cannot_decide_before_the_escalation(api, world, order):
    approval = api.pending(api.start(call("patient", order_id=order)))

    assert approval["escalated_to"] == []
    problem(api.decide(approval, "approve", "bea"), 403)
    assert api.reread(approval)["votes"] == world.actions(order) == []


@pytest.mark.parametrize("who", ["bea", "fiona"], ids=["stand-in", "first choice"])
def test_an_escalation_adds_its_role_and_no_other(api, world, order, who):
    run = api.start(call("escalating", order_id=order))
    assert [each["to"] for each in api.records(run, "approval.escalated")] == [["board"]]
    assert api.pending(run)["escalated_to"] == ["board"]

    problem(api.decide(api.pending(run), "approve", "lena"), 403)
    api.approve(run, who)
    api.finish(run)
    assert world.actions(order) == ["pay"]


def test_downtime_neither_extends_an_approval_nor_loses_a_vote(api, platform, world, order):
    lasting = api.start(call("write_off", order_id=order, amount=70), key=f"{order}-lasting")
    api.approve(lasting, "fiona")
    run = api.start(call("fleeting", order_id=order))
    [approval] = api.approvals(run, wait=PATIENCE_SECONDS)
    platform.kill("approval")
    eventually(lambda: time.time() > datetime.fromisoformat(approval["expires_at"]).timestamp())
    platform.start("approval")

    problem(api.decide(approval, "approve"), 409)
    assert effects(api.finish(run)) == [("fleeting", "not_done")]
    assert api.reread(approval)["status"] == "expired"
    assert codes(world.told(order)) == ["approval_expired"]

    api.approve(lasting, "frank")
    api.finish(lasting)
    assert paid(world, order) == [70]
