"""A process may die at any moment. No acknowledged run is lost, and no effect is repeated."""

import signal
from collections import Counter

import pytest

from deploy.local import SERVICES, LocalError, Platform
from deploy.local.processes import answers
from tests.e2e.api import body, codes, effects, eventually, only_embedded, only_on_kafka
from tests.e2e.topics import cloud_event, damaged
from tests.world import HOLD, call

RUNS_PER_STAGE = 4


def orders_like(order, count):
    return [f"{order}-{number}" for number in range(count)]


def start_held(api, world, orders, action, *tools):
    """Start a run for each order, and return them once the world is holding `action` for all."""
    for order in orders:
        world.plan(order, action, HOLD)
    runs = {order: api.start(*(call(tool, order_id=order) for tool in tools), key=order) for order in orders}
    seen = world.model_requests if action == "model" else lambda order: world.received(order, action)
    eventually(lambda: sum(bool(seen(order)) for order in orders), lambda held: held == len(orders))
    return runs


def tend(api, world, runs):
    """Do what people would: approve, and settle unknown outcomes from the target's books. Count the statuses."""
    ids = {run["id"] for run in runs}
    for approval in api.items("maria", "/v1/approvals", status="pending", limit=1000):
        if approval["run_id"] in ids:
            body(api.decide(approval, "approve"))
    for unknown in api.items("ops", "/v1/calls", limit=1000):
        if unknown["run_id"] in ids:
            arrived = world.received(unknown["arguments"]["order_id"], unknown["tool"])
            assert api.resolve(unknown, "done" if arrived else "not_done").status_code in (200, 409)
    newest = body(api.ask("ops", "GET", "/v1/runs", params={"limit": len(ids)}))["items"]
    return Counter(run["status"] for run in newest if run["id"] in ids)


def complete(api, world, runs):
    eventually(lambda: tend(api, world, runs), lambda statuses: statuses == {"completed": len(runs)})


@pytest.mark.parametrize(
    ("platform", "service"), [("embedded", "all"), *(("split", each) for each in SERVICES)], indirect=["platform"]
)
def test_a_kill_at_any_stage_loses_no_run_and_repeats_no_effect(api, platform, world, order, service):
    tools = ["get_order", "label", "email", "refund"]
    runs = {}
    for stage in ("model", "get_order", "label", "email"):
        runs |= start_held(api, world, orders_like(f"{order}-{stage}", RUNS_PER_STAGE), stage, *tools)
    for stage in ("waiting", "just-approved"):
        for each in orders_like(f"{order}-{stage}", RUNS_PER_STAGE):
            runs[each] = api.start(*(call(tool, order_id=each) for tool in tools), key=each)
    approvals = [api.pending(run) for each, run in runs.items() if "waiting" in each or "just-approved" in each]
    for each in orders_like(f"{order}-just-started", RUNS_PER_STAGE):
        runs[each] = api.start(*(call(tool, order_id=each) for tool in ("get_order", "label")), key=each)
    for approval in approvals[RUNS_PER_STAGE:]:
        body(api.decide(approval, "approve"))

    platform.kill(service)
    world.release()
    platform.start(service)
    complete(api, world, runs.values())

    for each, run in runs.items():
        sent = Counter(world.actions(each))
        outcomes = dict(effects(api.read(run)))
        assert set(codes(world.told(each))) <= {"ok", "not_done"}
        assert outcomes.pop("label") == "done"
        assert len({request.headers["Idempotency-Key"] for request in world.received(each, "label")}) == 1
        assert {tool: sent[tool] for tool in outcomes} == {tool: int(was == "done") for tool, was in outcomes.items()}
        assert api.recorded(run, "run.completed").count("run.started") == 1


def test_killed_with_50_writes_in_flight_the_target_sees_exactly_50(api, platform, world, order):
    api.run(call("payout", order_id=order))
    runs = start_held(api, world, orders_like(order, 50), "charge", "charge", "email")

    platform.kill("executor")
    world.release()
    platform.start("executor")
    for run in runs.values():
        assert effects(api.reach(run, "needs_attention", "unknown_outcome")) == [("charge", "unknown")]
    complete(api, world, runs.values())

    assert [world.actions(each) for each in runs] == [["charge", "email"]] * 50
    api.run(call("payout", order_id=order))
    assert codes(world.told(order)) == ["already_done"]


@pytest.mark.parametrize(("platform", "service"), [("embedded", "all"), ("split", "executor")], indirect=["platform"])
def test_sigterm_lets_writes_in_flight_finish(api, platform, world, order, service):
    runs = start_held(api, world, orders_like(order, 10), "charge", "charge", "email")
    [process], [port] = platform.processes[service], platform.ports[service]

    process.send(signal.SIGTERM)
    eventually(lambda: not answers(port, "/readyz"))
    assert process.running
    world.release()
    eventually(lambda: not process.running)
    assert process.terminate() == 0
    platform.start(service)

    for each, run in runs.items():
        assert effects(api.finish(run)) == [("charge", "done"), ("email", "done")]
        assert world.actions(each) == ["charge", "email"]


@only_on_kafka
def test_an_event_published_while_the_planner_is_down_runs_when_it_is_back(platform, topics, world, order):
    assert platform.terminate("planner") == 0
    topics.send("shop.returns", cloud_event(order, damaged(order)))
    platform.start("planner")

    assert eventually(lambda: world.actions(order)) == ["email"]


@only_embedded
def test_a_second_server_on_one_data_folder_is_refused(api, platform, config, variables):
    [first] = platform.processes["all"]

    with (
        pytest.raises(LocalError, match=r"exited with [1-9]") as refusal,
        Platform(config, first.log.parent, variables),
    ):
        pass
    assert "another" in str(refusal.value).lower()
    assert api.run("Hello.")["status"] == "completed"
