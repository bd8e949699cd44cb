"""Stopping a run and taking it back, with a truthful account of what could not be taken back."""

from tests.e2e.api import body, effects, eventually, problem
from tests.world import HANG_UP, HOLD, Reply, call


def calls(order, *tools):
    return [call(tool, order_id=order) for tool in tools]


def test_cancelling_a_waiting_run_withdraws_its_approval(api, world, order):
    run = api.start(*calls(order, "refund", "email"))
    approval = api.pending(run)
    body(api.steer(run, "cancel", "shop"), 202)

    assert effects(api.reach(run, "cancelled")) == [("refund", "not_done")]
    eventually(lambda: api.approvals(run, status="withdrawn"))
    problem(api.decide(approval, "approve"), 409)
    assert world.actions(order) == []


def test_cancelling_does_not_wait_for_the_model_and_drops_its_reply(api, world, order):
    world.plan(order, "model", HOLD)
    run = api.start(*calls(order, "email"))
    eventually(lambda: world.model_requests(order))
    body(api.steer(run, "cancel"), 202)
    api.reach(run, "cancelled")
    world.release(order)
    api.run(*calls(f"{order}-later", "email"), key=f"{order}-later")

    assert api.read(run)["status"] == "cancelled"
    assert world.actions(order) == []


def test_cancelling_waits_for_a_write_in_flight_and_reports_it(api, world, order):
    world.plan(order, "charge", HOLD)
    run = api.start(calls(order, "charge", "email"))
    eventually(lambda: world.received(order))
    assert body(api.steer(run, "cancel"), 202)["reason"] == "cancelling"
    api.run(*calls(f"{order}-later", "email"), key=f"{order}-later")
    assert api.read(run)["reason"] == "cancelling"
    world.release(order)

    assert effects(api.reach(run, "cancelled")) == [("charge", "done"), ("email", "not_done")]
    assert world.actions(order) == ["charge"]


def test_a_run_with_an_unknown_outcome_is_cancelled_only_once_that_is_settled(api, world, order):
    world.plan(order, "charge", HANG_UP)
    run = api.start(*calls(order, "charge", "email"))
    api.unknown(run)
    body(api.steer(run, "cancel"), 202)
    body(api.resolve(api.unknown(run), "done"))

    assert effects(api.reach(run, "cancelled")) == [("charge", "done")]
    assert world.actions(order) == ["charge"]


def test_rollback_undoes_in_reverse_order_and_only_once(api, world, order):
    run = api.run(*calls(order, "reserve", "get_order", "charge"))
    for _ in range(2):
        body(api.steer(run, "rollback"), 202)
    run = api.reach(run, "rolled_back")
    api.steer(run, "rollback")

    assert api.finish(run)["status"] == "rolled_back"
    assert effects(run)[:2] == [("reserve", "undone"), ("charge", "undone")]
    assert world.actions(order) == ["reserve", "get_order", "charge", "void", "restock"]
    reserve, _, charge, void, restock = world.received(order)
    assert (void.arguments["note"], restock.arguments["note"]) == (charge.id, reserve.id)


def test_rollback_waits_for_a_write_in_flight_and_undoes_it_too(api, world, order):
    world.plan(order, "charge", HOLD)
    run = api.start(*calls(order, "reserve", "charge", "email"))
    eventually(lambda: world.received(order, "charge"))
    body(api.steer(run, "rollback"), 202)
    world.release(order)

    api.reach(run, "rolled_back")
    assert world.actions(order) == ["reserve", "charge", "void", "restock"]


def test_an_undo_waits_for_its_own_approval(api, world, order):
    run = api.run(*calls(order, "charge", "ship"))
    body(api.steer(run, "rollback"), 202)

    assert api.pending(run)["tool"] == "recall"
    assert world.actions(order) == ["charge", "ship"]
    api.approve(run)
    api.reach(run, "rolled_back")
    assert world.actions(order) == ["charge", "ship", "recall", "void"]


def test_a_rejected_undo_leaves_the_effect_standing(api, world, order):
    run = api.run(*calls(order, "ship"))
    body(api.steer(run, "rollback"), 202)
    api.reject(run)

    assert effects(api.reach(run, "needs_attention", "undo_failed"))[0] == ("ship", "done")
    assert world.actions(order) == ["ship"]


def test_a_failed_undo_is_reported_and_a_second_rollback_retries_only_that(api, world, order):
    world.plan(order, "restock", Reply(409))
    run = api.run(*calls(order, "reserve", "charge"))
    body(api.steer(run, "rollback"), 202)

    assert effects(api.reach(run, "needs_attention", "undo_failed"))[:2] == [("reserve", "done"), ("charge", "undone")]
    body(api.steer(run, "rollback"), 202)
    api.reach(run, "rolled_back")
    assert world.actions(order) == ["reserve", "charge", "void", "restock", "restock"]


def test_an_undo_of_unknown_outcome_is_not_sent_again(api, world, order):
    world.plan(order, "void", HANG_UP)
    run = api.run(*calls(order, "charge"))
    body(api.steer(run, "rollback"), 202)
    unknown = api.unknown(run)
    api.steer(run, "rollback")
    body(api.resolve(unknown, "done"))

    api.reach(run, "rolled_back")
    assert world.actions(order) == ["charge", "void"]


def test_an_effect_without_an_undo_is_reported_and_the_rest_are_undone(api, world, order):
    run = api.run(*calls(order, "charge", "email"))
    body(api.steer(run, "rollback"), 202)

    assert effects(api.reach(run, "needs_attention", "undo_missing"))[:2] == [("charge", "undone"), ("email", "done")]
    assert world.actions(order) == ["charge", "email", "void"]
