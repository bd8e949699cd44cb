"""The kill switch, and cancelling or resuming many runs at once."""

from datetime import UTC, datetime

import pytest

from tests.brakes.operator import COMPLETED, STOPPED
from tests.e2e.api import body, effects, eventually, only_embedded, problem, state
from tests.world import HOLD, Reply, call


@pytest.mark.parametrize(
    ("target", "held"),
    [
        ("all", ["clerk email", "support email", "support get_order"]),
        ("tool:email", ["clerk email", "support email"]),
        ("agent:support", ["support email", "support get_order"]),
    ],
)
def test_a_stop_holds_its_targets_calls_until_it_is_lifted(api, world, order, target, held):
    [stop] = api.stop(target, comment="A drill.")["items"]
    assert (stop["target"], stop["by"], stop["comment"]) == (target, "ops", "A drill.")
    names = ["clerk email", "support email", "support get_order"]
    runs = {name: api.start(call(name.split()[1], order_id=order, note=name), agent=name.split()[0]) for name in names}
    for name, run in runs.items():
        api.reach(run, *(STOPPED if name in held else COMPLETED))
    assert [each.arguments["note"] for each in world.received(order)] == [name for name in names if name not in held]

    assert api.lift(target)["items"] == []
    api.settle(list(runs.values()), {COMPLETED: 3})
    assert sorted(each.arguments["note"] for each in world.received(order)) == names


def test_a_stop_is_one_tenants_own(api, world, order):
    api.stop("all")
    api.lift("all", "rival")

    assert (api.stops(), api.stops("rival")) == (["all"], [])
    assert effects(api.run(call("email", order_id=order), who="rival")) == [("email", "done")]


@only_embedded
def test_a_call_under_two_stops_waits_for_both(api, world, order):
    api.stop("all")
    api.stop("tool:email")
    run = api.reach(api.start(call("email", order_id=order)), *STOPPED)
    api.lift("all")

    assert [each["target"] for each in api.records(run, "call.stopped", 2)] == ["all", "tool:email"]
    assert world.actions(order) == []
    api.lift("tool:email")
    assert effects(api.finish(run)) == [("email", "done")]


def test_an_approved_call_is_held_and_needs_no_second_approval(api, world, order):
    run = api.start(call("refund", order_id=order))
    api.pending(run)
    api.stop("tool:refund")
    api.approve(run)

    api.reach(run, *STOPPED)
    assert world.actions(order) == []
    api.lift("tool:refund")
    assert effects(api.finish(run)) == [("refund", "done")]
    assert (world.actions(order), len(api.approvals(run))) == (["refund"], 1)


def test_no_attempt_starts_once_a_stop_has_answered(api, world, order):
    world.plan(order, "email", *[Reply()] * 400, *[Reply(delay_seconds=0.5)] * 680)  # No run may end before the stop.
    runs = api.race(12, [call("email", order_id=order, note=str(number)) for number in range(90)])
    eventually(lambda: len(world.received(order)) > 2 * len(runs))
    api.stop("all")
    answered_at, arrived = datetime.now(UTC), len(world.received(order))

    api.settle(runs, {STOPPED: len(runs)})
    assert len(world.received(order)) <= arrived + len(runs)  # Each run may have had one on its way.
    for run in runs:
        api.recorded(run, "call.stopped")
    starts = [each["time"] for run in runs for each in api.timeline(run) if each["type"] == "call.started"]
    assert len(starts) == len(world.received(order))
    assert max(map(datetime.fromisoformat, starts)) < answered_at


@only_embedded
def test_a_stop_holds_a_retry(api, world, order):
    world.plan(order, "get_order", Reply(503, hold=True))
    run = api.start(call("get_order", order_id=order))
    eventually(lambda: world.received(order))
    api.stop("all")
    world.release()

    api.reach(run, *STOPPED)
    assert world.actions(order) == ["get_order"]


@only_embedded
def test_a_stop_holds_a_probe(api, world, order):
    world.plan(order, "reply", Reply(hold=True, hang_up=True))
    run = api.start(call("reply", order_id=order))
    eventually(lambda: world.received(order))
    api.stop("all")
    world.release()

    assert state(api.read(run, wait=10)) == STOPPED
    assert world.actions(order) == ["reply"]
    api.lift("all")
    assert effects(api.reach(run, "completed")) == [("reply", "done")]


@only_embedded
def test_a_stop_holds_a_call_whose_facts_it_covers(api, world, order):
    api.stop("tool:narrow_read")

    api.reach(api.start(call("checked_email", order_id=order)), *STOPPED)
    assert world.actions(order) == []


@only_embedded
def test_a_stop_holds_a_call_whose_facts_were_being_read(api, world, order):
    world.plan(order, "get_order", HOLD)
    run = api.start(call("checked_email", order_id=order))
    eventually(lambda: world.received(order))
    api.stop("all")
    world.release()

    api.reach(run, *STOPPED)
    assert world.actions(order) == ["get_order"]


def test_a_held_run_can_be_cancelled_and_a_lift_does_not_revive_it(api, world, order):
    api.stop("all")
    run, behind = (api.reach(api.start(call("email", order_id=order, note=note)), *STOPPED) for note in "ab")
    body(api.steer(run, "cancel"), 202)
    assert effects(api.reach(run, "cancelled")) == [("email", "not_done")]
    api.lift("all")

    api.finish(behind)
    assert [each.arguments["note"] for each in world.received(order)] == ["b"]


@only_embedded
@pytest.mark.parametrize(("typed", "meant"), [("tool:emial", "tool:email"), ("agent:suport", "agent:support")])
def test_a_misspelt_target_is_refused(api, typed, meant):
    assert meant in problem(api.ask("ops", "PUT", f"/v1/stops/{typed}"), 422)
    assert api.stops() == []


def test_a_bulk_cancel_previews_and_then_takes_only_what_it_showed(api, world, order):
    def held(**options):
        return api.reach(api.start(call("refund", order_id=order), **options), "waiting", "approval")

    shown, spared = [held(), held()], [held(agent="gullible"), held(who="rival")]
    wanted = {"agent": "support", "reason": "approval"}
    preview = api.bulk("cancel", **wanted)
    assert (preview["matched"], preview["changed"], preview["runs"]) == (2, 0, [run["id"] for run in shown])
    assert {api.read(run)["status"] for run in shown} == {"waiting"}
    spared.append(held())

    assert api.bulk("cancel", **wanted, through=preview["through"], preview=False)["changed"] == 2
    api.settle(shown, {("cancelled", None): 2})
    assert {api.read(run)["status"] for run in spared} == {"waiting"}


def test_a_bulk_resume_grants_new_limits(api, world, order):
    runs = api.race(3, *(call("email", order_id=order, note=note) for note in "ab"), agent="brief")
    api.settle(runs, {("needs_attention", "round_limit"): 3})
    assert api.bulk("resume", reason="round_limit")["matched"] == 3
    assert api.bulk("resume", "rival", preview=False)["matched"] == 0
    assert len(world.received(order)) == 3

    assert api.bulk("resume", reason="round_limit", limits={"rounds": 3}, preview=False)["changed"] == 3
    api.settle(runs, {COMPLETED: 3})
    assert len(world.received(order)) == 6
