"""Two executors share every limit."""

from collections import Counter

from tests.brakes.operator import COMPLETED
from tests.e2e.api import effects, eventually, only_on_kafka
from tests.e2e.test_scale_out import shares
from tests.world import Reply, call

RUNS = 200


@only_on_kafka
def test_racing_runs_never_exceed_a_daily_cap_or_a_concurrency_limit(api, kafka, world, order):
    api.run(call("get_order", order_id=order))  # The group can be described only once it exists.
    eventually(lambda: shares(kafka), lambda found: len(found) == 2 and all(found))
    world.plan(order, "pay", *[Reply(delay_seconds=0.06)] * RUNS)
    payouts = [call(tool, order_id=order, amount=99.99) for tool in ("unthrottled_payout", "payout")]

    api.settle(api.race(RUNS, *payouts, who="racer"), {COMPLETED: RUNS})

    assert Counter(world.actions(order)) == {"get_order": 1, "refund": 50, "pay": 50}
    assert world.peak(order, "pay") == 3
    outcomes = Counter(outcome for run in api.items("racer", "/v1/runs") for _, outcome in effects(run))
    assert outcomes == {"done": 100, "not_done": 300}
