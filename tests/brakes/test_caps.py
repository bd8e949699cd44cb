"""A cap counts what may have left, exactly. Here, each order's payments are capped at 0.3."""

import pytest

from tests.e2e.api import body, codes, only_embedded, paid
from tests.world import HANG_UP, Reply, call


@pytest.fixture
def pay(order):
    return lambda amount, tool="pay": call(tool, order_id=order, amount=amount)


def test_decimals_add_up_exactly_over_runs_and_the_tools_of_a_group(api, world, order, pay):
    api.run(pay(0.1))
    api.run(pay(0.21, "tip"), pay(0.2, "tip"), pay(0.000001))

    assert codes(world.told(order)) == ["cap_reached", "ok", "cap_reached"]
    assert paid(world, order) == [0.1, 0.2]


@only_embedded
def test_each_tenant_and_each_value_of_by_has_its_own_cap(api, world, order, pay):
    api.run(pay(0.3), call("pay", order_id=f"{order}-next", amount=0.3))
    api.run(pay(0.3), who="rival")

    assert (paid(world, order), paid(world, f"{order}-next")) == ([0.3, 0.3], [0.3])


@only_embedded
def test_another_spelling_of_a_number_is_the_same_value_of_by(api, world, order):
    api.run(*(call("credit", order_id=order, amount=n, account=account) for n, account in enumerate([7, 7.0])))

    assert codes(world.told(order)) == ["ok", "cap_reached"]
    assert paid(world, order) == [0]


@only_embedded
def test_a_negative_amount_is_denied_and_makes_no_room(api, world, order, pay):
    api.run(pay(-5), pay(5))

    assert codes(world.told(order)) == ["denied", "cap_reached"]
    assert paid(world, order) == []


@only_embedded
@pytest.mark.parametrize("amount", [0, 1], ids=["not a number", "infinite"])
def test_an_amount_that_cannot_be_counted_is_refused(api, world, order, amount):
    api.run(call("share", order_id=order, amount=amount, account=0))

    assert codes(world.told(order)) in (["denied"], ["cap_reached"])
    assert paid(world, order) == []


def test_a_call_that_the_target_refused_counts_no_longer(api, world, order, pay):
    world.plan(order, "pay", Reply(422))
    api.run(pay(0.3), pay(0.3), pay(0.3))

    assert codes(world.told(order)) == ["http_422", "ok", "cap_reached"]
    assert [each.applied for each in world.received(order)] == [False, True]


def test_an_undone_call_counts_no_longer(api, world, order, pay):
    run = api.run(pay(0.3))
    body(api.steer(run, "rollback"), 202)
    api.reach(run, "rolled_back")
    api.run(pay(0.3), pay(0.3))

    assert world.actions(order) == ["pay", "void", "pay"]


def test_a_call_of_unknown_outcome_counts_even_after_a_cancel(api, world, order, pay):
    world.plan(order, "pay", HANG_UP)
    run = api.start(pay(0.3))
    unknown = api.unknown(run)
    body(api.steer(run, "cancel"), 202)
    api.run(pay(0.1))
    assert codes(world.told(order)) == ["cap_reached"]

    body(api.resolve(unknown, "done"))
    api.run(pay(0.1))
    assert paid(world, order) == [0.3]


@only_embedded
def test_an_approval_does_not_lift_a_cap_that_was_reached_meanwhile(api, world, order, pay):
    run = api.start(pay(0.3, "reviewed_pay"))
    api.pending(run)
    api.run(pay(0.1))
    api.approve(run)

    assert [each["code"] for each in api.finish(run)["effects"]] == ["cap_reached"]
    assert paid(world, order) == [0.1]
