"""A model that repeats itself, or two runs that want the same thing, cause one effect."""

from tests.e2e.api import body, codes, effects, eventually
from tests.world import HANG_UP, HOLD, Reply, call, raw_call


def test_a_repeated_write_gets_the_first_result(api, world, order):
    email = call("email", order_id=order)
    api.run([email, email], email)

    first, *repeats = world.told(order)
    assert codes(repeats) == ["already_done"] * 2
    assert [each["error"]["result"] for each in repeats] == [first["result"]] * 2
    assert world.actions(order) == ["email"]


def test_a_repeat_in_other_spelling_is_still_a_repeat_and_asks_nobody(api, world, order):
    respelt = raw_call("refund", f'{{"amount": 10.0, "order_id": "{order}"}}')
    run = api.start(call("refund", order_id=order, amount=10), respelt)
    api.approve(run)
    api.finish(run)

    assert codes(world.told(order)) == ["ok", "already_done"]
    assert len(api.approvals(run)) == 1
    assert world.actions(order) == ["refund"]


def test_reads_and_repeatable_writes_run_again(api, world, order):
    tools = ["get_order", "get_order", "nudge", "nudge"]
    api.run(*(call(tool, order_id=order) for tool in tools))

    assert world.actions(order) == tools
    assert len({each.headers["Idempotency-Key"] for each in world.received(order, "nudge")}) == 2


def test_a_write_that_failed_may_be_tried_again(api, world, order):
    world.plan(order, "email", Reply(422))
    api.run(call("email", order_id=order), call("email", order_id=order))

    assert codes(world.told(order)) == ["http_422", "ok"]


def test_of_racing_runs_one_gets_the_business_key(api, world, order):
    world.plan(order, "payout", HOLD)
    keys = [f"{order}-{number}" for number in range(12)]
    runs = [api.start(call("payout", order_id=order, note=key), key=key) for key in keys]
    eventually(lambda: len(api.items("shop", "/v1/runs", reason="other_run")), lambda waiting: waiting == 11)
    world.release(order)

    assert [api.finish(run)["status"] for run in runs] == ["completed"] * 12
    assert sorted(code for key in keys for code in codes(world.told(key))) == ["already_done"] * 11 + ["ok"]
    assert world.actions(order) == ["payout"]


def test_each_tenant_has_its_own_business_keys(api, world, order):
    for who in ("shop", "kiosk", "rival"):
        api.run(call("payout", order_id=order, note=who), who=who)

    assert [each.arguments["note"] for each in world.received(order)] == ["shop", "rival"]


def test_an_unknown_outcome_holds_its_business_key(api, world, order):
    world.plan(order, "payout", HANG_UP)
    unknown = api.unknown(api.start(call("payout", order_id=order)))
    api.run(call("payout", order_id=order))
    assert codes(world.told(order)) == ["outcome_unknown"]

    body(api.resolve(unknown, "done"))
    api.run(call("payout", order_id=order), key=f"{order}-after")
    assert codes(world.told(f"{order}-after")) == ["already_done"]
    assert world.actions(order) == ["payout"]


def test_a_refusal_by_the_target_frees_the_business_key(api, world, order):
    world.plan(order, "payout", Reply(402))

    assert effects(api.run(call("payout", order_id=order))) == [("payout", "not_done")]
    assert effects(api.run(call("payout", order_id=order))) == [("payout", "done")]


def test_an_undo_frees_the_business_key(api, world, order):
    run = api.run(call("payout", order_id=order))
    body(api.steer(run, "rollback"), 202)
    api.reach(run, "rolled_back")
    api.run(call("payout", order_id=order))

    assert world.actions(order) == ["payout", "void", "payout"]
