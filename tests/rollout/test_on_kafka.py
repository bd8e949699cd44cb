"""Five services on Kafka and PostgreSQL, with two planners."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import httpx
import pytest

from tests.e2e.api import body, codes, effects, eventually
from tests.e2e.topics import cloud_event, damaged
from tests.rollout.deployment import REFUSED, RELOADED, usual_config, with_canary
from tests.world import call

pytestmark = pytest.mark.parametrize("platform", ["split"], indirect=True)

CLIENTS = 24


@contextmanager
def load(api, agent, order):
    """Yields the runs that have ended so far, by an order that ends in its starting time. Each sends one email."""
    ended, enough = {}, Event()

    def keep_running(client):
        while not enough.is_set():
            own = f"{order}-{client}-{time.monotonic_ns()}"
            ended[own] = api.run(call("email", order_id=own), agent=agent, key=own)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_running, client) for client in range(CLIENTS)]
        try:
            yield ended
        finally:
            enough.set()
    for client in clients:
        client.result()


def more(ended, count):
    wanted = len(ended) + count
    eventually(lambda: len(ended) >= wanted)


def test_under_load_a_canary_gets_its_share_and_reloads_lose_no_run(platform, api, world, order):
    with platform.editing() as config:
        with_canary(config, "good", "10%")
    with load(api, "good", order) as ended:
        for number in range(5):
            more(ended, 80)
            with platform.editing() as config:
                with_canary(config, "good", "10%")["instructions"] = f"You handle returns. ({number})"
                config["tools"]["email"]["timeout"] = 30 + number
    assert {run["status"] for run in ended.values()} == {"completed"}
    assert all(world.actions(own) == ["email"] for own in ended)
    served = Counter(run["version"] for run in ended.values())
    # Four and a half standard deviations, which chance exceeds once in some 50,000 times.
    assert abs(served["next"] - len(ended) / 10) < 4.5 * (len(ended) * 0.09) ** 0.5
    [canary] = api.items("ops", "/v1/canaries")
    assert (canary["status"], canary["candidate"]["runs"]) == ("trying", served["next"])


def test_under_load_a_bad_canary_is_withdrawn_once_for_all_replicas(platform, api, order):
    with platform.editing() as config:
        with_canary(config, "bad", "10%", version={"limits": {"rounds": 1}}, min_runs=5)
    with load(api, "bad", order) as ended:
        [canary] = eventually(lambda: api.items("ops", "/v1/canaries"), lambda seen: seen[0]["status"] == "withdrawn")
        more(ended, 2 * CLIENTS)
        settled_at = time.monotonic_ns()
        more(ended, 80)
    assert {run["version"] for own, run in ended.items() if int(own.rpartition("-")[2]) > settled_at} == {"base"}
    assert canary["candidate"]["failures"] == canary["candidate"]["runs"] >= 5
    assert canary["incumbent"]["failures"] == 0
    [record] = eventually(lambda: api.items("auditor", "/v1/audit/records", type="canary.withdrawn"))
    assert record["data"]["reason"] == canary["reason"]


def test_replicas_that_disagree_are_no_looser_than_the_executor(platform, api, world, order):
    with platform.editing("planner", "approval", "audit") as config:
        config["agents"]["support"]["tools"].append("wipe")
        config["tools"]["refund"]["approval"] = "none"
    run = api.start(call("wipe", order_id=order), call("refund", order_id=order))
    api.reject(run)
    api.finish(run)
    assert "wipe" in [tool["function"]["name"] for tool in world.model_requests(order)[0].arguments["tools"]]
    assert codes(world.told(order)) == ["unknown_tool", "rejected"]

    run = api.start(call("refund", order_id=order))
    approval = api.pending(run)
    with platform.editing("executor") as config:
        config["tools"]["refund"]["approvers"] = ["finance"]
        config["agents"]["support"]["tools"].remove("email")
    body(api.decide(approval, "approve"))
    eventually(lambda: [each for each in api.approvals(run, status="pending") if each["id"] != approval["id"]])
    assert effects(api.run(call("email", order_id=order))) == [("email", "not_done")]
    assert not world.received(order)


def test_a_trigger_moves_to_another_topic_and_back(platform, api, topics, world, order):
    def send(topic, name):
        topics.send(topic, cloud_event(f"{order}-{name}", damaged(f"{order}-{name}")))

    send("rollout.tickets", "early")
    with platform.editing() as config:
        config["triggers"][0]["topic"] = "rollout.tickets"
    send("rollout.returns", "kept")
    send("rollout.tickets", "new")
    eventually(lambda: world.received(f"{order}-new"))
    assert not world.received(f"{order}-kept")
    with platform.editing():
        pass
    eventually(lambda: world.received(f"{order}-kept"))
    assert [world.actions(f"{order}-{name}") for name in ("early", "new", "kept")] == [[], ["email"], ["email"]]
    assert api.items("ops", "/v1/dead-letters") == []


def test_a_gateway_that_runs_alone_takes_up_a_new_sign_in(platform):
    def offers_provider():
        return "/console/sign-in/oidc" in httpx.get(platform.url).text

    config = usual_config()
    config["oidc"] = {"issuer": "${WORLD_URL}/issuer", "audience": "checkrein", "roles": {"staff": ["operator"]}}
    config["console"] = {"url": platform.url, "oidc": {"client_id": "console"}}
    assert not offers_provider()
    platform.write(config)
    assert RELOADED in platform.reload("gateway")[0]
    assert offers_provider()
    platform.file.write_text("console: [")
    assert REFUSED in platform.reload("gateway")[0]
    assert offers_provider()
