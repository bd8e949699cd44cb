"""A function that outlives its timeout can still take effect, whatever an operator saw at the target."""

from tests.e2e.api import body, codes, effects, eventually
from tests.world import HOLD, call


def test_a_call_resolved_as_not_done_is_not_repeated_while_its_function_runs(api, world, order):
    world.plan(order, "book", HOLD)
    run = api.start(call("book", order_id=order), call("book", order_id=order))
    body(api.resolve(api.unknown(run), "not_done"))
    api.reach(run, "completed")

    assert codes(world.told(order)) == ["not_done", "outcome_unknown"]
    assert eventually(lambda: world.actions(order)) == ["book"]


def test_a_write_under_way_shows_as_pending(api, world, order):
    world.plan(order, "email", HOLD)
    run = api.start(call("email", order_id=order))

    assert eventually(lambda: effects(api.read(run))) == [("email", "pending")]
