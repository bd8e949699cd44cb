"""PostgreSQL is restored with its own tools, and nobody tells Checkrein."""

import asyncio
import secrets

import pytest
from aiokafka.admin import AIOKafkaAdminClient

from deploy.local import Platform
from tests.deployment.past import CONFIG, Past
from tests.e2e.api import Api, eventually
from tests.e2e.topics import cloud_event, damaged

STATEFUL = ("planner", "executor", "approval", "audit")
TRIGGER = "restore.returns"


class Database:
    def __init__(self, postgres, folder):
        self._postgres, self._name, self._file = postgres, f"restored_{secrets.token_hex(4)}", folder / "monday.dump"
        self.url = postgres.create_database(self._name)

    def back_up(self):
        self._postgres.client("pg_dump", "--format=custom", "--file", self._file, self._name)

    def restore(self):
        self._postgres.client("dropdb", "--force", self._name)
        self._postgres.create_database(self._name)
        self._postgres.client("pg_restore", "--single-transaction", "--dbname", self._name, self._file)


@pytest.fixture(scope="module")
def topics(topics):
    topics.create(TRIGGER)
    return topics


@pytest.fixture
def database(postgres, tmp_path):
    return Database(postgres, tmp_path)


@pytest.fixture
def platform(world, kafka, topics, database, tmp_path):
    with Platform(CONFIG, tmp_path, {"WORLD_URL": world.url}, kafka.bootstrap, database.url) as platform:
        yield platform
        assert [name for name in STATEFUL if "Traceback" in platform.log(name)] == []


def stops(api):
    return [stop["target"] for stop in api.items("ops", "/v1/stops")]


def test_old_messages_permits_and_events_repeat_no_effect(world, topics, database, platform, api):
    past = Past(api, world)
    past.before_the_backup()
    database.back_up()
    past.after_the_backup()
    topics.send(TRIGGER, cloud_event(past.order("event"), damaged(past.order("event"))))
    eventually(lambda: past.effects()["event", "email"])

    platform.terminate("executor")
    platform.start("executor")
    assert stops(api) == []

    for service in STATEFUL:  # They commit their offsets, so what comes again is the test's to choose.
        platform.terminate(service)
    database.restore()
    for service in STATEFUL:
        platform.start(service)
    past.after_the_restore()

    # Then all that Kafka holds comes again, although the stop has been lifted.
    done = past.effects()
    for topic in ("checkrein.inbox.executor", "checkrein.inbox.approval", TRIGGER):
        topics.send_again(topic, topics.records(topic))
    [run] = eventually(lambda: api.items("ops", "/v1/runs", cause_id=past.order("event")))
    api.unknown(run)
    forgotten = [past.order("keyed"), past.order("event"), past.order("event")]
    asked = eventually(
        lambda: [each["arguments"]["order_id"] for each in api.items("ops", "/v1/calls", status="unknown")],
        lambda orders: len(orders) >= len(forgotten),
    )
    assert sorted(asked) == sorted(forgotten)
    assert past.effects() == done


def test_a_restore_under_running_services_is_noticed_before_any_call_leaves(world, database, platform, api):
    past = Past(api, world)
    run = past.start("approved", "refund")
    api.pending(run)
    api.reach(run, "waiting", "approval")
    database.back_up()
    api.approve(run)
    api.reach(run, "completed")
    database.restore()
    eventually(lambda: api.get("/readyz").is_success)
    api.approve(run)
    api.unknown(run)
    assert stops(api) == ["restore"]
    assert past.effects() == {("approved", "refund"): 1}


def test_without_its_marks_kafka_cannot_vouch_for_the_database(kafka, platform, api):
    async def delete_marks():
        admin = AIOKafkaAdminClient(bootstrap_servers=kafka.bootstrap)
        await admin.start()
        await admin.delete_topics(["checkrein.marks"])
        await admin.close()

    assert stops(api) == []
    platform.terminate("executor")
    asyncio.run(delete_marks())
    platform.start("executor")
    assert stops(api) == ["restore"]


def test_without_kafka_a_restore_is_declared(world, database, checkrein, tmp_path):
    env = {"WORLD_URL": world.url}
    with Platform(CONFIG, tmp_path, env, database_url=database.url) as platform, Api(platform.url, None) as api:
        past = Past(api, world)
        past.before_the_backup()
        database.back_up()
        past.after_the_backup()
        assert "an executor is using" in checkrein("restore", CHECKREIN_DATABASE_URL=database.url).stderr
        platform.kill("all")
        database.restore()
        eventually(lambda: checkrein("restore", CHECKREIN_DATABASE_URL=database.url).returncode == 0)
        platform.start("all")
        past.after_the_restore()
