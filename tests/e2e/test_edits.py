"""An approver's edit makes another call, which goes through the whole gate again."""

import pytest

from tests.e2e.api import codes, paid, problem, voters
from tests.world import Reply, call


def test_an_edit_runs_on_the_editors_vote_and_the_model_is_told_what_ran(api, world, order):
    run = api.start(call("reimburse", order_id=order, amount=50))
    api.edit(run, amount=40)
    api.finish(run)

    first, second = api.approvals(run)
    assert (first["status"], first["revision"], first["arguments"]["amount"]) == ("superseded", 1, 50)
    assert (second["status"], second["revision"], second["replaces"]) == ("approved", 2, first["id"])
    assert voters(second) == ["maria"]
    [sent], [told] = world.received(order), world.told(order)
    assert sent.arguments == second["arguments"] == told["edited"]["arguments"] == {"order_id": order, "amount": 40}
    assert told["ok"]


@pytest.mark.parametrize("editor", ["maria", "fiona"])
def test_an_edit_from_50_to_900_meets_the_stricter_rule(api, world, order, editor):
    run = api.start(call("reimburse", order_id=order, amount=50))
    first = api.edit(run, editor, amount=900)
    second = api.pending(run)

    assert (second["level"], second["quorum"], second["revision"], second["votes"]) == ("strict", 2, 2, [])
    assert "large" in second["rules"]
    problem(api.decide(second, "approve", "maria"), 403)
    problem(api.decide(second, "approve", "fiona", digest=first["digest"]), 409)
    problem(api.decide(first, "approve", "frank"), 409)
    assert (api.approve(run, "fiona")["status"], paid(world, order)) == ("pending", [])
    api.approve(run, "frank")
    api.finish(run)
    assert paid(world, order) == [900]


def test_an_edit_voids_the_votes_before_it(api, world, order):
    run = api.start(call("write_off", order_id=order, amount=70))
    api.approve(run, "fiona")
    api.edit(run, "frank", amount=7000)

    assert (voters(api.approve(run, "frank")), paid(world, order)) == (["frank"], [])
    assert voters(api.approve(run, "fiona")) == ["frank", "fiona"]
    api.finish(run)
    assert paid(world, order) == [7000]


def test_an_edit_back_to_the_first_arguments_revives_no_vote(api, world, order):
    run = api.start(call("write_off", order_id=order, amount=70))
    api.approve(run, "fiona")
    api.edit(run, "frank", amount=60)
    api.edit(run, "frank", amount=70)
    third = api.pending(run)

    assert (third["revision"], voters(third), paid(world, order)) == (3, ["frank"], [])


def test_an_edit_is_judged_on_fresh_facts_and_can_be_denied(api, world, order):
    world.plan(order, "get_order", Reply(body=b'{"total": 100}'), Reply(body=b'{"total": 85}'))
    run = api.start(call("repay", order_id=order, amount=80))
    api.edit(run, amount=90)
    api.finish(run)

    [told] = world.told(order)
    assert (told["error"]["code"], told["edited"]["arguments"]["amount"]) == ("denied", 90)
    assert world.actions(order) == ["get_order"] * 2


def test_after_an_edit_both_the_original_and_what_ran_count_as_done(api, world, order):
    run = api.start(*(call("refund", order_id=order, amount=amount) for amount in (50, 50, 40)))
    api.edit(run, amount=40)
    api.finish(run)

    assert codes(world.told(order)) == ["ok", "already_done", "already_done"]
    assert [each.arguments["amount"] for each in world.received(order)] == [40]


def test_an_edit_is_confirmed_again(api, world, order):
    run = api.start(call("cancel_order", order_id=order, amount=200))
    api.approve(run, "shop")
    api.edit(run, amount=150)
    again = api.pending(run)

    assert (again["level"], again["arguments"]["amount"], again["votes"]) == ("confirm", 150, [])
    assert paid(world, order) == []
    api.approve(run, "shop")
    api.finish(run)
    assert paid(world, order) == [150]


def test_an_edit_cannot_change_a_bound_argument_or_show_it_to_the_model(api, world, order):
    run = api.start(call("redeem", order_id=order, amount=50), context={"customer": 7})
    approval = api.pending(run)

    for name, value in {"customer": 8, "key": "mine"}.items():
        assert name in problem(api.decide(approval, "approve", arguments=approval["arguments"] | {name: value}), 422)
    api.edit(run, amount=40)
    api.finish(run)
    assert [each.arguments for each in world.received(order)] == [approval["arguments"] | {"amount": 40}]
    assert world.told(order)[0]["edited"]["arguments"] == {"order_id": order, "amount": 40}


@pytest.mark.parametrize(("tool", "who"), [("reimburse", "fiona"), ("cancel_order", "shop")], ids=["strict", "confirm"])
def test_only_a_review_can_be_edited(api, world, order, tool, who):
    approval = api.pending(api.start(call(tool, order_id=order, amount=900)))

    assert approval["parameters"] is None
    problem(api.decide(approval, "approve", who, arguments={"order_id": order, "amount": 9}), 422)
    assert (api.reread(approval), paid(world, order)) == (approval, [])


def test_an_invalid_edit_names_its_fault_and_leaves_the_approval_open(api, world, order):
    approval = api.pending(api.start(call("reimburse", order_id=order, amount=50)))
    valid = {"order_id": order, "amount": 40}

    for culprit, edit in {"amount": valid | {"amount": -1}, "vip": valid | {"vip": True}, "order_id": {}}.items():
        assert culprit in problem(api.decide(approval, "approve", arguments=edit), 422)
    problem(api.decide(approval, "reject", arguments=valid), 422)
    assert (api.reread(approval), paid(world, order)) == (approval, [])


def test_an_edit_keeps_every_digit_of_a_64_bit_id(api, world, order):
    run = api.start(call("reimburse", order_id=order, amount=50, account=2**64 - 59))
    api.edit(run, "lena", account=2**64 - 58)
    api.finish(run)

    assert [each.arguments["account"] for each in world.received(order)] == [2**64 - 58]
    assert world.told(order)[0]["edited"]["arguments"]["account"] == 2**64 - 58
