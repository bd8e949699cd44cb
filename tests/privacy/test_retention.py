"""Working data goes after its time, and nothing that keeps a call from running twice goes with it."""

import json

from tests.e2e.api import body, codes, eventually, only_embedded, only_on_kafka, problem, state
from tests.e2e.topics import cloud_event
from tests.world import call, script

WORKING = {"planner_runs", "planner_transcripts", "executor_ledgers", "approval_requests", "payloads"}


def test_a_finished_run_is_purged_and_its_keys_still_hold(
    request, platform, api, world, order, reconfigure, tables_with
):
    mark, key = f"mark-{order}", {"Idempotency-Key": order}
    turns = call("email", order_id=order), call("refund", order_id=order, note=mark)
    run = api.start(*turns, headers=key)
    approval = api.approve(run)
    api.finish(run)
    waiting = api.start(call("refund", order_id=f"{order}-open"), key="other")
    api.pending(waiting)
    assert tables_with(mark) >= WORKING

    reconfigure("planner", keep_runs="1s")
    eventually(lambda: tables_with(mark), lambda names: names == {"audit_records"})
    reconfigure("planner")

    for path in (f"/v1/runs/{run['id']}", f"/v1/approvals/{approval['id']}"):
        problem(api.ask("ops", "GET", path), 404)
    problem(api.steer(run, "rollback"), 404)
    assert "no longer kept" in problem(api.submit(*turns, headers=key), 410)
    assert api.records(run, "approval.requested")[0]["arguments"]["note"] == mark
    if "audit" in platform.processes:
        topics = request.getfixturevalue("topics")
        for name in ("executor", "approval", "planner", "audit"):
            for record in topics.records(f"checkrein.inbox.{name}"):
                if record.key == run["id"].encode() and b'"purge.1"' not in record.value:
                    topics.send(record.topic, record.value, list(record.headers), record.key)
            # One partition keeps its order, so once this is refused, all before it have been read.
            place = topics.send(f"checkrein.inbox.{name}", b"{", key=run["id"].encode())
            eventually(
                lambda place=place: (
                    place
                    in [
                        (each["topic"], each["partition"], each["offset"])
                        for each in api.items("ops", "/v1/dead-letters")
                    ]
                )
            )

    api.run(call("refund", order_id=order), key=f"{order}-again")
    assert codes(world.told(f"{order}-again")) == ["already_done"]
    assert world.actions(order) == ["email", "refund"]
    assert tables_with(mark) == {"audit_records"}
    api.approve(waiting)
    assert state(api.finish(waiting)) == ("completed", None)


@only_on_kafka
def test_an_event_starts_no_second_run_after_a_purge_and_old_dead_letters_go(
    api, topics, world, order, reconfigure, tables_with
):
    def event(id):
        return cloud_event(id, {"script": script(call("email", order_id=id), key=id)})

    reconfigure("planner", keep_runs="1s")
    topics.send("privacy.tickets", event(order))
    eventually(lambda: world.actions(order))
    place = topics.send("privacy.tickets", b"{")
    [letter] = eventually(
        lambda: [
            each
            for each in api.items("ops", "/v1/dead-letters")
            if (each["topic"], each["offset"]) == (place[0], place[2])
        ]
    )
    reconfigure("audit", keep_runs="1s")
    eventually(lambda: api.items("ops", "/v1/runs", cause_id=order) == [])
    eventually(lambda: tables_with(f"{letter['id'][-17:]}") == set())
    reconfigure("planner")
    reconfigure("audit")

    for id in (order, f"{order}-next"):
        topics.send("privacy.tickets", event(id))
    eventually(lambda: world.actions(f"{order}-next"))
    assert api.items("ops", "/v1/runs", cause_id=order) == []
    assert world.actions(order) == ["email"]


def test_a_direct_call_without_a_key_is_not_repeated_because_its_run_was_purged(api, client, world, order):
    request = {"agent": "door", "tool": "email", "arguments": {"order_id": order}}
    body(api.ask("shop", "POST", "/v1/calls", json=request, params={"wait": 30}), 202)
    erasure = client("ops").erase(order)
    assert client("ops").get_erasure(erasure.id, wait=45).status == "done"

    problem(api.ask("shop", "POST", "/v1/calls", content=json.dumps(request)), 410)
    assert world.actions(order) == ["email"]


@only_embedded
def test_more_runs_than_one_batch_are_searched_and_purged(api, client, order, reconfigure, tables_with):
    runs = [api.start(f"{order} {'needle-' + order if number % 100 == 99 else ''}") for number in range(450)]
    eventually(lambda: not any(api.items("ops", "/v1/runs", status=status) for status in ("queued", "running")))

    preview = client("ops").erase(f"needle-{order}", preview=True)
    assert client("ops").get_erasure(preview.id, wait=45).runs == [run["id"] for run in runs[99::100]]

    reconfigure("planner", keep_runs="1s")
    eventually(lambda: tables_with(order) == {"audit_records"})
    reconfigure("planner")
