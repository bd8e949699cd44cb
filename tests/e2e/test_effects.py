"""What is sent again and what is not. A write that may have arrived is settled by asking, never by repeating it."""

import json

import pytest

from tests.e2e.api import body, codes, effects, eventually, problem, state
from tests.world import HANG_UP, HOLD, Reply, call

LOST = Reply(hang_up=True, applies=False)


def test_a_read_is_retried_until_it_answers(api, world, order):
    world.plan(order, "get_order", Reply(503), HANG_UP)
    api.run(call("get_order", order_id=order))

    assert codes(world.told(order)) == ["ok"]
    assert world.actions(order) == ["get_order"] * 3


@pytest.mark.parametrize(("status", "attempts"), [(500, 3), (404, 1)])
def test_a_read_that_keeps_failing_is_a_tool_error(api, world, order, status, attempts):
    world.plan(order, "get_order", *[Reply(status)] * 9)
    run = api.run(call("get_order", order_id=order))

    assert (run["status"], effects(run)) == ("completed", [])
    assert codes(world.told(order)) == [f"http_{status}"]
    assert len(world.received(order)) == attempts


def test_an_idempotent_call_is_retried_with_the_same_key(api, world, order):
    world.plan(order, "label", HANG_UP, Reply(409))
    run = api.run(call("label", order_id=order))

    assert effects(run) == [("label", "done")]
    keys = [each.headers["Idempotency-Key"] for each in world.received(order)]
    assert keys == [f'"{run["effects"][0]["call_id"]}"'] * 3


def test_an_idempotent_call_that_runs_out_of_attempts_is_unknown(api, world, order):
    world.plan(order, "label", *[Reply(500)] * 9)

    assert api.unknown(api.start(call("label", order_id=order)))["tool"] == "label"
    assert world.actions(order) == ["label"] * 3


def test_a_write_that_the_target_refuses_is_not_done(api, world, order):
    world.plan(order, "email", Reply(422))

    assert effects(api.run(call("email", order_id=order))) == [("email", "not_done")]
    assert codes(world.told(order)) == ["http_422"]
    assert world.actions(order) == ["email"]


def test_a_write_that_never_left_is_retried_and_then_not_done(api, world, order):
    run = api.run(call("fax", order_id=order))

    assert effects(run) == [("fax", "not_done")]
    assert codes(world.told(order)) == ["unreachable"]
    assert "call.retrying" in api.recorded(run, "call.failed")


@pytest.mark.parametrize(
    ("tool", "method"), [("email", "POST"), ("replace", "PUT"), ("amend", "PATCH"), ("erase", "DELETE")]
)
def test_a_write_that_the_target_reads_and_hangs_up_on_is_sent_once(api, world, order, tool, method):
    world.plan(order, tool, HANG_UP)
    # The read leaves a kept-alive connection, which is where HTTP clients re-send by themselves.
    run = api.start(call("get_order", order_id=order), call(tool, order_id=order))
    unknown = api.unknown(run)

    [sent] = world.received(order, tool)
    assert sent.method == method
    assert (unknown["tool"], unknown["arguments"]) == (tool, {"order_id": order})
    assert unknown["idempotency_key"] == sent.headers["Idempotency-Key"].strip('"')
    assert effects(api.read(run)) == [(tool, "unknown")]


@pytest.mark.parametrize(
    "reply", [Reply(500), Reply(307, headers={"Location": "/api/elsewhere"}), HOLD], ids=["500", "redirect", "timeout"]
)
def test_a_write_without_a_clear_answer_is_unknown_and_sent_once(api, world, order, reply):
    world.plan(order, "page", reply)

    assert api.unknown(api.start(call("page", order_id=order)))["error"]
    assert world.actions(order) == ["page"]


def test_resolving_as_done_gives_the_model_the_result_and_the_run_goes_on(api, world, order):
    world.plan(order, "charge", HANG_UP)
    run = api.start(call("charge", order_id=order), call("email", order_id=order))
    unknown = api.unknown(run)
    problem(api.steer(run, "resume"), 409)
    body(api.resolve(unknown, "done", result={"id": "found-by-hand"}))

    assert effects(api.reach(run, "completed")) == [("charge", "done"), ("email", "done")]
    assert world.told(order)[0] == {"ok": True, "result": {"id": "found-by-hand"}}
    assert world.actions(order) == ["charge", "email"]
    assert api.unknown_calls(run) == []
    problem(api.resolve(unknown, "not_done"), 409)


def test_not_done_is_refused_while_the_request_could_still_arrive(api, world, order):
    world.plan(order, "email", LOST)
    run = api.start(call("email", order_id=order))
    unknown = api.unknown(run)

    problem(api.resolve(unknown, "not_done"), 409)
    assert api.unknown(run) == unknown


def test_resolving_as_not_done_tells_the_model_and_sends_nothing(api, world, order):
    world.plan(order, "page", LOST)
    run = api.start(call("page", order_id=order))
    unknown = api.unknown(run)
    eventually(lambda: api.resolve(unknown, "not_done").status_code, lambda status: status == 200)

    assert effects(api.reach(run, "completed")) == [("page", "not_done")]
    assert codes(world.told(order)) == ["not_done"]
    assert world.actions(order) == ["page"]


@pytest.mark.parametrize(("reply", "outcome", "code"), [(HANG_UP, "done", "ok"), (LOST, "not_done", "not_done")])
def test_a_probe_settles_an_unknown_outcome_without_a_person(api, world, order, reply, outcome, code):
    world.plan(order, "transfer", reply)
    run = api.start(call("transfer", order_id=order))

    assert effects(api.reach(run, "completed")) == [("transfer", outcome)]
    assert codes(world.told(order)) == [code]
    assert world.actions(order) == ["transfer"]


def test_the_writes_of_a_turn_run_one_at_a_time_in_order(api, world, order):
    world.plan(order, "charge", HOLD)
    tools = ["charge", "get_order", "refund", "email"]
    run = api.start([call(tool, order_id=order) for tool in tools])
    eventually(lambda: world.received(order))
    api.run(call("email", order_id=f"{order}-later"), key=f"{order}-later")

    assert world.actions(order) == ["charge"]
    assert api.approvals(run) == []
    world.release(order)
    api.approve(run)
    api.finish(run)
    assert world.actions(order) == tools


def test_neighbouring_reads_run_side_by_side_each_under_its_own_span(api, world, order):
    world.plan(order, "get_order", HOLD)
    run = api.start([call(tool, order_id=order) for tool in ("get_order", "get_stock", "email")])
    reads = eventually(lambda: world.received(order), lambda received: len(received) >= 2)

    assert {each.action for each in reads} == {"get_order", "get_stock"}
    assert len({each.headers["traceparent"] for each in reads}) == 2
    world.release(order)
    api.finish(run)
    assert [result["result"]["id"].split("-")[0] for result in world.told(order)] == ["get_order", "get_stock", "email"]


def test_after_a_failure_the_later_writes_of_the_turn_are_skipped(api, world, order):
    world.plan(order, "charge", Reply(402))
    run = api.run([call(tool, order_id=order) for tool in ("charge", "refund", "email")])

    assert codes(world.told(order)) == ["http_402", "skipped", "skipped"]
    assert api.approvals(run) == []
    assert world.actions(order) == ["charge"]


@pytest.mark.parametrize(
    ("content", "content_type"),
    [
        pytest.param(json.dumps({"note": "kept", "rest": "é" * 900_000}).encode(), "application/json", id="5 MB"),
        pytest.param(b'{"note": "kept\\u0000"}', "application/json", id="NUL"),
        pytest.param(b'{"note": "kept\\ud800"}', "application/json", id="lone surrogate"),
        pytest.param(b'{"note": "kept", "total": NaN}', "application/json", id="NaN"),
        pytest.param(b'{"note": "kept', "application/json", id="broken JSON"),
        pytest.param(b"<p>kept</p>", "text/html; charset=unheard-of", id="HTML"),
        pytest.param(b"kept" + bytes(range(256)), "application/octet-stream", id="binary"),
    ],
)
def test_an_awkward_result_is_recorded_and_reaches_the_model_bounded(api, world, order, content, content_type):
    world.plan(order, "email", Reply(body=content, headers={"Content-Type": content_type}))
    run = api.run(call("email", order_id=order))

    assert (state(run), effects(run)) == (("completed", None), [("email", "done")])
    assert world.actions(order) == ["email"]
    assert codes(world.told(order)) == ["ok"]
    message = world.model_requests(order)[-1].arguments["messages"][-1]["content"]
    assert "kept" in message
    assert len(message.encode()) < 34 * 1024
