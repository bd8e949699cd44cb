"""A gated call runs when the right person approves exactly that call, and never otherwise."""

import pytest

from tests.e2e.api import body, codes, effects, problem, state
from tests.world import call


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


def test_the_digest_of_another_call_approves_nothing(api, world, order):
    small = api.pending(api.start(call("refund", order_id=order, amount=1)))
    run = api.start(call("refund", order_id=order, amount=1000))

    problem(api.decide(api.pending(run), "approve", digest=small["digest"]), 409)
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
