"""Replicas join, freeze and race, and a disk fills up. No effect is repeated, and healthy work is left alone."""

import asyncio
import resource
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment

from checkrein.messages import inbox_topic
from checkrein.shell.kafka.connection import PARTITIONS
from checkrein.shell.sweep import LEASE_SECONDS
from deploy.local import Kafka, Platform
from tests.e2e.api import body, codes, effects, eventually, only_embedded, problem
from tests.world import HOLD, call

INBOX = inbox_topic("executor")
RACES = 10
RUNS_PER_RACE = 6
ROOM_FOR_THE_LOG_BYTES = 4096

on_replicas = pytest.mark.parametrize("platform", ["replicated"], indirect=True)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """A broker of its own, since two platforms on one would take each other's messages."""
    with Kafka(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture(scope="module")
def replicated(config, variables, broker, postgres, tmp_path_factory):
    folder, database_url = tmp_path_factory.mktemp("replicated"), postgres.create_database("replicated")
    with Platform(config, folder, variables, broker.bootstrap, database_url, replicas={"executor": 2}) as platform:
        yield platform


@pytest.fixture
def embedded(config, variables, tmp_path):
    """A new one, whose log is short enough to stay under a limit on file size that the database is over."""
    with Platform(config, tmp_path, variables) as platform:
        yield platform


def administer(broker, operation):
    async def connected():
        admin = AIOKafkaAdminClient(bootstrap_servers=broker.bootstrap)
        await admin.start()
        try:
            return await operation(admin)
        finally:
            await admin.close()

    return asyncio.run(connected())


def shares(broker):
    """How many partitions of the inbox each executor reads."""
    [answer] = administer(broker, lambda admin: admin.describe_consumer_groups([INBOX]))
    [(*_, members)] = answer.groups
    return [len(ConsumerProtocolMemberAssignment.decode(share).partitions()) for *_, share in members if share]


def start_held_charge(api, platform, world, order):
    """Stop the second executor, so that it is the first which has the write in flight."""
    assert platform.terminate("executor", 1) == 0
    world.plan(order, "charge", HOLD)
    run = api.start(call("charge", order_id=order), call("email", order_id=order))
    eventually(lambda: world.received(order))
    return run


@on_replicas
def test_a_frozen_executors_late_answer_is_recorded_and_its_write_not_repeated(api, platform, world, order):
    run = start_held_charge(api, platform, world, order)
    [charge] = world.received(order)

    platform.freeze("executor")
    try:
        world.release()
        platform.start("executor", 1)
        api.reach(run, "needs_attention", "unknown_outcome")
    finally:
        platform.thaw("executor")

    assert effects(api.reach(run, "completed")) == [("charge", "done"), ("email", "done")]
    assert world.told(order)[0] == {"ok": True, "result": {"id": charge.id, "order_id": order}}
    assert world.actions(order) == ["charge", "email"]
    assert api.unknown_calls(run) == []
    recorded = api.recorded(run, "call.unknown", "call.succeeded", "run.completed")
    assert recorded.index("call.unknown") < recorded.index("call.succeeded")


@on_replicas
def test_once_per_holds_for_runs_that_race_on_two_executors(api, broker, world, order):
    api.run(call("get_order", order_id=order))  # The group can be described only once it exists.
    eventually(lambda: shares(broker), lambda found: len(found) == 2 and all(found))
    orders = [f"{order}-{number}" for number in range(RACES)]
    racers = {f"{each}-racer-{number}": each for each in orders for number in range(RUNS_PER_RACE)}

    with ThreadPoolExecutor(2 * RUNS_PER_RACE) as pool:
        runs = list(pool.map(lambda key: api.start(call("payout", order_id=racers[key]), key=key), racers))

    assert {api.finish(run)["status"] for run in runs} == {"completed"}
    for each in orders:
        assert world.actions(each) == ["payout"]
        told = Counter(code for key in racers if racers[key] == each for code in codes(world.told(key)))
        assert told == {"ok": 1, "already_done": RUNS_PER_RACE - 1}


@on_replicas
def test_a_write_that_outlasts_two_leases_and_a_rebalance_is_left_alone(api, platform, broker, world, order):
    run = start_held_charge(api, platform, world, order)
    two_leases_later = time.monotonic() + 2 * LEASE_SECONDS + 1

    administer(broker, lambda admin: admin.create_partitions({INBOX: NewPartitions(PARTITIONS + 1)}))
    platform.start("executor", 1)
    eventually(lambda: shares(broker), lambda found: (len(found), sum(found)) == (2, PARTITIONS + 1))
    time.sleep(max(0, two_leases_later - time.monotonic()))
    assert api.read(run)["status"] == "running"
    assert world.actions(order) == ["charge"]
    world.release()

    assert effects(api.finish(run)) == [("charge", "done"), ("email", "done")]
    assert world.actions(order) == ["charge", "email"]
    recorded = api.recorded(run, "run.completed")
    assert {"call.unknown", "call.retrying", "call.late_outcome", "run.needs_attention"}.isdisjoint(recorded)


@only_embedded
def test_a_full_disk_refuses_new_work_and_loses_none(api, platform, world, order):
    waiting = api.start(call("refund", order_id=order))
    approval = api.pending(waiting)
    world.plan(order, "charge", HOLD)
    working = api.start(call("charge", order_id=order), call("email", order_id=order))
    eventually(lambda: world.received(order))
    [pid] = platform.pids
    usual, ceiling = resource.prlimit(pid, resource.RLIMIT_FSIZE)

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (ROOM_FOR_THE_LOG_BYTES, ceiling))
    assert "disk" in problem(api.submit("Hello.", key=f"{order}-refused"), 503)
    world.release()
    assert "disk" in problem(api.decide(approval, "approve"), 503)
    assert "disk" in problem(api.get("/readyz"), 503)
    assert world.actions(order) == ["charge"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (usual, ceiling))

    eventually(lambda: api.get("/readyz").is_success)
    assert effects(api.finish(working)) == [("charge", "done"), ("email", "done")]
    body(api.decide(approval, "approve"))
    assert effects(api.finish(waiting)) == [("refund", "done")]
    assert world.actions(order) == ["charge", "email", "refund"]
    assert {run["id"] for run in api.items("ops", "/v1/runs")} == {waiting["id"], working["id"]}
    assert platform.pids == [pid]
