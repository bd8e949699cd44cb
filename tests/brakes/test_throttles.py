"""Rates, concurrency limits, breakers and the queue: work waits in the store, and goes on by itself."""

import time

import pytest

from checkrein.shell.kafka.pump import OFFSET_COMMIT_SECONDS
from checkrein_planner.backlog import RECOUNT_SECONDS
from tests.brakes.operator import COMPLETED, RUNNING, THROTTLED
from tests.e2e.api import body, codes, eventually, only_embedded, only_on_kafka, problem, state
from tests.e2e.topics import cloud_event
from tests.world import HOLD, Reply, call, script

MAX_QUEUED_RUNS = 200
BROKEN = ("waiting", "breaker")
SLOW = Reply(delay_seconds=0.05)


def test_a_tools_rate_lets_only_so_many_calls_through(api, world, order):
    api.settle(api.race(8, call("hourly_email", order_id=order)), {COMPLETED: 3, THROTTLED: 5})

    assert world.actions(order) == ["email"] * 3


@pytest.mark.parametrize("limited", [{"agent": "hourly"}, {"who": "hourly"}], ids=["model", "principal"])
def test_a_rate_lets_only_so_many_runs_reach_the_model(api, world, order, limited):
    api.settle(api.race(8, "Hello.", **limited), {COMPLETED: 3, THROTTLED: 5})

    assert len(world.model_requests(order)) == 3


def test_calls_over_a_rate_go_on_by_themselves(api, world, order):
    api.settle(api.race(8, call("paced_email", order_id=order)), {COMPLETED: 8})

    assert world.actions(order) == ["email"] * 8


@pytest.mark.parametrize("limited", [{"agent": "narrow"}, {"who": "narrow"}], ids=["model", "principal"])
def test_a_concurrency_limit_bounds_the_requests_that_are_open_at_the_model(api, world, order, limited):
    world.plan(order, "model", HOLD, HOLD, *[SLOW] * 4)
    runs = api.race(6, "Hello.", **limited)
    api.settle(runs, {RUNNING: 2, THROTTLED: 4})
    eventually(lambda: len(world.model_requests(order)) == 2)
    world.release()

    api.settle(runs, {COMPLETED: 6})
    assert world.peak(order, "model") == 2


@only_embedded
def test_reads_of_one_reply_share_their_tools_limit(api, world, order):
    world.plan(order, "get_order", *[SLOW] * 3)
    api.run([call("narrow_read", order_id=order, note=note) for note in "abc"])

    assert (codes(world.told(order)), world.peak(order, "get_order")) == (["ok"] * 3, 1)


@only_embedded
def test_facts_are_read_within_their_tools_limit(api, world, order):
    world.plan(order, "get_order", *[SLOW] * 6)
    api.settle(api.race(6, call("checked_email", order_id=order)), {COMPLETED: 6})

    assert world.peak(order, "get_order") == 1


@only_embedded
def test_a_run_that_waits_for_a_person_leaves_its_principals_slot_to_others(api, world, order):
    runs = api.race(3, call("refund", order_id=order), who="narrow")
    api.settle(runs, {("waiting", "approval"): 3})
    for run in runs:
        api.approve(run)

    api.settle(runs, {COMPLETED: 3})
    assert world.actions(order) == ["refund"] * 3


def test_cancelled_runs_give_up_a_tools_slot_and_their_place_in_line(api, world, order):
    world.plan(order, "email", HOLD)
    first = api.start(call("narrow_email", order_id=order, note="first"))
    eventually(lambda: world.received(order))
    second, third = (api.reach(api.start(call("narrow_email", order_id=order, note=n)), *THROTTLED) for n in "23")
    for run in (first, second):
        body(api.steer(run, "cancel"), 202)
    api.reach(second, "cancelled")
    world.release()

    api.reach(third, "completed")
    assert [each.arguments["note"] for each in world.received(order)] == ["first", "3"]
    assert world.peak(order, "email") == 1


@only_embedded
@pytest.mark.parametrize("limited", [{"agent": "narrow"}, {"who": "narrow"}], ids=["model", "principal"])
def test_runs_that_are_cancelled_while_they_think_give_up_their_slots(api, world, order, limited):
    world.plan(order, "model", HOLD, HOLD)
    thinking = api.race(2, "Hello.", **limited)
    eventually(lambda: len(world.model_requests(order)) == 2)
    waiting = api.reach(api.start("Hello.", **limited), *THROTTLED)
    for run in thinking:
        body(api.steer(run, "cancel"), 202)
    api.settle(thinking, {("cancelled", None): 2})
    world.release()

    assert state(api.finish(waiting)) == COMPLETED
    if "agent" in limited:  # A principal's limit is on runs, but a model's is on requests, abandoned ones included.
        assert world.peak(order, "model") == 2


@only_embedded
def test_slots_lines_and_stops_outlast_a_kill(api, platform, world, order):
    world.plan(order, "email", HOLD)
    world.plan(f"{order}-asks", "model", HOLD, HOLD)
    sent = api.start(call("narrow_email", order_id=order))
    eventually(lambda: world.received(order))
    in_line = api.reach(api.start(call("narrow_email", order_id=order)), *THROTTLED)
    thinking = api.race(3, "Hello.", agent="narrow", who="narrow", key=f"{order}-asks")
    eventually(lambda: len(world.model_requests(f"{order}-asks")) == 2)
    api.stop("tool:publish")
    stopped = api.reach(api.start(call("publish", order_id=order)), "waiting", "stopped")

    platform.kill("all")
    platform.start("all")

    api.unknown(sent)
    api.reach(in_line, "completed")
    api.settle(thinking, {COMPLETED: 3})
    assert (api.stops(), world.actions(order)) == (["tool:publish"], ["email"] * 2)
    api.lift("tool:publish")
    api.finish(stopped)
    assert world.actions(order) == ["email", "email", "publish"]


def test_tenants_take_turns(api, world, order):
    world.plan(order, "email", HOLD)
    flood = api.race(10, call("narrow_email", order_id=order, note="flood"))
    api.settle(flood, {RUNNING: 1, THROTTLED: 9})
    api.reach(api.start(call("narrow_email", order_id=order, note="rival"), who="rival"), *THROTTLED)
    world.release()

    api.settle(flood, {COMPLETED: 10})
    assert [each.arguments["note"] for each in world.received(order)].index("rival") == 2


def test_failures_in_a_row_open_a_tools_breaker_and_refusals_do_not(api, world, order):
    answers = [Reply(503), Reply(404), Reply(404), Reply(503), Reply(503)]
    world.plan(order, "email", *answers)
    for _ in answers:
        api.run(call("brittle_email", order_id=order))

    api.settle(api.race(3, call("brittle_email", order_id=order)), {BROKEN: 3})
    assert len(world.received(order)) == len(answers)


@only_embedded
def test_an_open_breaker_keeps_runs_from_the_model(api, world, order):
    world.plan(order, "model", Reply(503), Reply(503))
    api.reach(api.start("Hello.", agent="brittle"), *BROKEN)

    api.settle(api.race(3, "Hello.", agent="brittle"), {BROKEN: 3})
    assert len(world.model_requests(order)) == 2


def test_a_tools_breaker_closes_by_itself(api, world, order):
    read = call("fragile_read", order_id=order)
    world.plan(order, "get_order", Reply(503), Reply(503), Reply(503, hold=True), *[HOLD] * 20)
    api.run(read, read)
    runs = api.race(12, read)
    eventually(lambda: len(world.received(order)) > 2)
    eventually(lambda: api.items("ops", "/v1/runs", status="waiting", reason="breaker"))
    world.plan(order, "get_order")
    world.release()

    api.settle(runs, {COMPLETED: 12})
    assert len(world.received(order)) == 2 + 12


@only_embedded
def test_a_models_breaker_holds_runs_until_it_answers_again(api, world, order):
    world.plan(order, "model", *[Reply(503)] * 100)
    runs = api.race(4, "Hello.", agent="fragile")
    eventually(lambda: api.items("ops", "/v1/runs", status="waiting", reason="breaker"))
    world.plan(order, "model")

    api.settle(runs, {COMPLETED: 4})


@pytest.fixture
def full_queue(api, world, order):
    """The flooder's runs go one at a time, and the first does not end."""
    world.plan(order, "model", HOLD)
    first = api.start("Hello.", who="flooder", headers={"Idempotency-Key": order})
    api.race(MAX_QUEUED_RUNS - 1, "Hello.", who="flooder")
    eventually(lambda: api.submit("Hello.", who="flooder").status_code == 429)
    return first


@only_embedded
def test_a_full_queue_refuses_only_new_runs_of_its_own_tenant(api, world, order, full_queue):
    refusal = api.submit("Hello.", who="flooder")
    assert "Try again" in problem(refusal, 429)
    assert int(refusal.headers["Retry-After"]) > 0
    assert state(api.run("Hello.")) == COMPLETED
    assert api.start("Hello.", who="flooder", headers={"Idempotency-Key": order})["id"] == full_queue["id"]

    world.release()
    api.finish(eventually(lambda: api.submit("Hello.", who="flooder"), lambda answer: answer.is_success).json())
    assert {run["status"] for run in api.items("flooder", "/v1/runs")} == {"completed"}


@only_on_kafka
def test_a_full_queue_leaves_events_in_their_topic_until_there_is_room(api, topics, world, order, full_queue):
    time.sleep(RECOUNT_SECONDS + OFFSET_COMMIT_SECONDS)  # A poll that is under way still brings what arrives.
    topics.send("flood.orders", cloud_event(order, {"text": script(call("email", order_id=order))}))
    for other in (f"{order}-1", f"{order}-2"):
        assert state(api.finish(api.trigger(topics, "shop.returns", other, script("Hello.")))) == COMPLETED
    assert api.caused_by(order, "flooder") == []
    assert api.submit("Hello.", who="flooder").headers["Retry-After"]

    api.bulk("cancel", "flooder", preview=False)
    [run] = eventually(lambda: api.caused_by(order, "flooder"))
    assert state(api.finish(run)) == COMPLETED
    assert world.actions(order) == ["email"]
