from tests.agents.seen import assert_record_shows_all, messages, offered
from tests.e2e.api import codes, effects, eventually
from tests.world import HOLD, USUAL, Reply, call


def steps(run):
    return [(step["text"], step["status"]) for step in run["plan"]["steps"]]


def test_a_plan_is_stored_and_carried_out_step_by_step(api, world, order):
    look, write = call("get_order", order_id=order), call("email", order_id=order)
    run = api.run(call("make_plan", steps=["Look", "Write"]), look, "Looked.", write, "Sent.", agent="planner")

    assert (run["status"], run["output"]) == ("completed", "Sent.")
    assert steps(run) == [("Look", "done"), ("Write", "done")]
    assert effects(run) == [("email", "done")]
    assert offered(world, order)[0] == ["make_plan"]
    assert "email: Send the customer a letter." in messages(world, order)[0]["content"]
    assert "step 1 of 2 now: Look" in world.told(order)[0]["result"]["next"]
    assert "step 2 of 2 now: Write" in messages(world, order, 3)[-1]["content"]


def test_nothing_runs_before_there_is_a_plan_or_beside_its_making(api, world, order):
    write = call("email", order_id=order)
    run = api.run(write, [call("make_plan", steps=["Rest"]), write], agent="planner")

    assert codes(world.told(order)) == ["plan_first", "ok", "plan_first"]
    assert (world.actions(order), steps(run)) == ([], [("Rest", "done")])


def test_a_failed_step_must_be_planned_again(api, world, order):
    world.plan(order, "get_order", Reply(404))
    write = call("email", order_id=order)
    first, second = call("make_plan", steps=["Look", "Refund"]), call("make_plan", steps=["Apologise"])
    run = api.run(first, call("get_order", order_id=order), write, second, write, agent="planner")

    told = world.told(order)
    assert "Step 1 has failed" in told[1]["note"]
    assert codes(told)[2:] == ["plan_first", "ok", "ok"]
    assert (run["plan"]["revision"], steps(run)) == (2, [("Look", "failed"), ("Apologise", "done")])
    assert world.actions(order) == ["get_order", "email"]
    assert_record_shows_all(api, world, run, order)


def test_approving_a_plan_approves_none_of_its_calls(api, world, order):
    run = api.start(call("make_plan", steps=["Refund all"]), call("refund", order_id=order), agent="supervised")
    assert api.pending(run)["arguments"] == {"steps": ["Refund all"]}
    assert api.read(run)["plan"] is None
    api.edit(run, steps=["Refund half"])

    eventually(lambda: api.pending(run), lambda approval: approval["tool"] == "refund")
    assert (world.actions(order), steps(api.read(run))) == ([], [("Refund half", "running")])
    api.approve(run)
    assert effects(api.finish(run)) == [("refund", "done")]
    assert_record_shows_all(api, world, run, order)


def test_a_rejected_plan_lets_nothing_run(api, world, order):
    run = api.start(call("make_plan", steps=["Write"]), call("email", order_id=order), agent="supervised")
    api.reject(run)

    assert api.finish(run)["plan"] is None
    assert (codes(world.told(order)), world.actions(order)) == (["rejected", "plan_first"], [])


def test_a_crash_in_the_middle_of_a_plan_repeats_no_effect(api, platform, world, order):
    world.plan(order, "model", USUAL, USUAL, USUAL, HOLD)
    writes = [call("email", order_id=order, note=note) for note in "ab"]
    run = api.start(call("make_plan", steps=["One", "Two"]), writes[0], "One.", writes[1], "Two.", agent="planner")
    eventually(lambda: len(world.model_requests(order)) == 4)
    platform.kill("planner")
    platform.start("planner")

    assert steps(api.finish(run)) == [("One", "done"), ("Two", "done")]
    assert [each.arguments["note"] for each in world.received(order)] == ["a", "b"]
