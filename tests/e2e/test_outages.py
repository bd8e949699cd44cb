"""Without its database or broker the platform says so and takes nothing, and afterwards it goes on by itself."""

import os
import subprocess

import pytest

from deploy.local import free_port
from deploy.local.platform import CHECKREIN
from deploy.local.processes import answers
from tests.e2e.api import PATIENCE_SECONDS, effects, eventually, only_on_kafka, problem
from tests.e2e.topics import cloud_event, damaged
from tests.world import HOLD, call


@only_on_kafka
@pytest.mark.parametrize(("server", "named"), [("postgres", "database"), ("kafka", "kafka")])
def test_an_outage_refuses_new_work_and_loses_none(api, platform, world, order, request, server, named):
    server, pids = request.getfixturevalue(server), platform.pids
    waiting = api.start(call("refund", order_id=order))
    api.pending(waiting)
    world.plan(order, "charge", HOLD)
    working = api.start(call("charge", order_id=order), call("email", order_id=order))
    eventually(lambda: world.received(order))
    burst = [f"{order}-{number}" for number in range(20)]
    flowing = [api.start(call("charge", order_id=each), call("email", order_id=each), key=each) for each in burst]

    server.kill()
    try:
        world.release(order)
        # Each service notices in its own time, and it is the planner that takes runs in.
        eventually(lambda: not answers(platform.ports["planner"][0], "/readyz"))
        assert named in problem(api.get("/readyz"), 503).lower()
        assert named in problem(api.submit("Hello.", key=f"{order}-refused"), 503).lower()
    finally:
        server.start()
        eventually(lambda: api.get("/readyz").is_success)

    assert effects(api.finish(working)) == [("charge", "done"), ("email", "done")]
    api.approve(waiting)
    assert effects(api.finish(waiting)) == [("refund", "done")]
    assert world.actions(order) == ["charge", "email", "refund"]
    assert [api.finish(run)["status"] for run in flowing] == ["completed"] * 20
    assert [world.actions(each) for each in burst] == [["charge", "email"]] * 20
    assert world.model_requests(f"{order}-refused") == []
    assert platform.pids == pids


@only_on_kafka
def test_an_event_published_while_the_database_is_down_runs_when_it_is_back(api, postgres, topics, world, order):
    postgres.kill()
    try:
        topics.send("shop.returns", cloud_event(order, damaged(order)))
        eventually(lambda: not api.get("/readyz").is_success)
    finally:
        postgres.start()
        eventually(lambda: api.get("/readyz").is_success)

    assert eventually(lambda: world.actions(order)) == ["email"]


@pytest.mark.parametrize("missing", ["database", "kafka"])
def test_a_server_that_is_down_at_start_gives_a_one_line_cause(
    config, variables, postgres, closed_port, tmp_path, missing
):
    address = f"127.0.0.1:{closed_port}"
    settings = (
        {"CHECKREIN_DATABASE_URL": f"postgresql://checkrein:hunter2@{address}/checkrein"}
        if missing == "database"
        else {"CHECKREIN_DATABASE_URL": postgres.create_database("without_kafka"), "CHECKREIN_KAFKA": address}
    )
    paths = {name: value for name, value in os.environ.items() if name in ("PATH", "PYTHONPATH")}
    result = subprocess.run(
        [CHECKREIN, "serve", "--config", config, "--port", str(free_port())],
        env={**paths, "CHECKREIN_DATA_DIR": str(tmp_path), **variables, **settings},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )

    assert result.returncode != 0
    [cause] = result.stderr.splitlines()
    assert missing in cause.lower()
    assert "hunter2" not in cause
