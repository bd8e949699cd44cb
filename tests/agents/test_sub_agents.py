import pytest

from tests.e2e.api import body, codes, effects, eventually, state
from tests.world import HOLD, USUAL, Reply, call, script


@pytest.fixture
def helper(order):
    """A call of the sub-agent, whose model plays these turns."""
    return lambda *turns, key=f"{order}-helper": call("ask_helper", task=script(*turns, key=key))


def child_of(api, run):
    [*_, id] = eventually(lambda: api.read(run)["children"])
    return api.read({"id": id, "requester": run["requester"]})


def notes(world, order):
    return [(each.action, each.arguments["note"]) for each in world.received(order)]


def test_a_sub_agent_acts_for_the_same_requester_under_one_trace(api, world, order, helper):
    run = api.run(helper(call("email", order_id=order), "Sent."), agent="boss", who="kiosk", context={"customer": 7})
    child = child_of(api, run)

    assert world.told(order)[0]["result"] == {"output": "Sent.", "effects": [{"tool": "email", "outcome": "done"}]}
    assert sorted(effects(run)) == [("ask_helper", "done"), ("email", "done")]
    assert (child["parent"], child["agent"]) == (run["id"], "helper")
    assert all(child[field] == run[field] for field in ("requester", "trace_id", "context"))
    assert (run["usage"]["rounds"], run["usage"]["tokens"], child["usage"]["tokens"]) == (4, 80, 40)


@pytest.mark.parametrize(("who", "code"), [("shop", "unknown_tool"), ("branch", "ok")])
def test_each_has_its_own_whitelist_within_the_requesters_roles(api, world, order, helper, who, code):
    api.run(helper(call("reprice", order_id=order)), call("get_order", order_id=order), agent="boss", who=who)

    assert codes(world.told(f"{order}-helper")) == [code]
    assert codes(world.told(order)) == ["ok", "unknown_tool"]


def test_a_sub_agent_spends_its_parents_budget(api, world, order, helper):
    run = api.run(helper(*(call("email", order_id=order, note=note) for note in "abcd")), agent="frugal")
    assert (state(run), len(world.received(order))) == (("needs_attention", "round_limit"), 2)

    body(api.steer(run, "resume", limits={"rounds": 10}), 202)
    assert (api.finish(run)["status"], len(world.received(order))) == ("completed", 4)


def test_sub_agents_go_only_so_deep(api, world, order, helper):
    task = call("email", order_id=order)
    for depth in (4, 3, 2, 1):
        task = helper(task, key=f"{order}-{depth}")

    assert api.run(task, agent="boss")["status"] == "completed"
    assert (codes(world.told(f"{order}-3")), world.actions(order)) == (["too_deep"], [])


def test_handing_a_call_down_neither_repeats_it_nor_reopens_its_tool(api, world, order, helper):
    write, wire = call("email", order_id=order), call("wire", order_id=order)
    run = api.start(write, wire, helper(write, wire), agent="boss")
    api.reject(run)
    api.finish(run)

    assert (codes(world.told(f"{order}-helper")), world.actions(order)) == (["already_done", "tool_closed"], ["email"])


def test_a_sub_agent_that_failed_is_reported_and_repeats_nothing_when_tried_again(api, world, order, helper):
    world.plan(f"{order}-helper", "model", USUAL, Reply(400))
    task = helper(call("email", order_id=order))
    api.run(task, task, agent="boss")

    assert (codes(world.told(order)), world.actions(order)) == (["sub_agent_failed", "ok"], ["email"])


def test_the_untrusted_mark_goes_down_and_up(api, world, order, helper):
    read, write = call("read_ticket", order_id=order), call("email", order_id=order)
    down, up = api.start(read, helper(write), agent="boss"), api.start(helper(read), write, agent="boss")

    assert api.pending(child_of(api, down))["untrusted"] == api.pending(up)["untrusted"] == ["read_ticket"]
    assert "email" not in world.actions(order)


def test_a_parent_shows_what_its_sub_agent_waits_for_and_takes_its_answer(api, world, order, helper):
    run = api.start(helper(call("ask_requester", question="Sure?"), call("refund", order_id=order)), agent="boss")
    assert api.reach(run, "waiting", "question")["question"]["text"] == "Sure?"
    body(api.steer(run, "answer", "shop", text="Yes"), 202)
    child = child_of(api, run)

    assert child["id"] in api.reach(run, "waiting", "approval")["detail"]
    api.approve(child)
    assert (api.finish(run)["status"], world.actions(order)) == ("completed", ["refund"])


def test_a_cancel_reaches_down(api, world, order, helper):
    run = api.start(helper(helper(call("refund", order_id=order))), agent="boss")
    grandchild = child_of(api, child_of(api, run))
    approval = api.pending(grandchild)
    api.steer(run, "cancel", "shop")
    api.reach(run, "cancelled")

    assert api.read(grandchild)["status"] == "cancelled"
    eventually(lambda: api.reread(approval)["status"] == "withdrawn")
    assert world.actions(order) == []


def test_a_stop_on_an_agent_holds_its_sub_agents(api, world, order, helper):
    world.plan(f"{order}-helper", "model", HOLD)
    run = api.start(helper(call("email", order_id=order)), agent="boss")
    eventually(lambda: world.model_requests(f"{order}-helper"))
    body(api.ask("ops", "PUT", "/v1/stops/agent:boss"))
    world.release()
    api.reach(run, "waiting", "stopped")
    assert world.actions(order) == []

    body(api.ask("ops", "DELETE", "/v1/stops/agent:boss"))
    assert (api.finish(run)["status"], world.actions(order)) == ("completed", ["email"])


def test_a_rollback_undoes_all_in_reverse_order(api, world, order, helper):
    a, b, c, d = (call("charge", order_id=order, note=note) for note in "abcd")
    run = api.run(a, helper(b, helper(c)), d, agent="boss")
    api.steer(run, "rollback")
    run = api.reach(run, "rolled_back")

    assert notes(world, order)[4:] == [("void", note) for note in "dcba"]
    assert effects(run).count(("charge", "undone")) == 4
    assert child_of(api, run)["status"] == "rolled_back"


def test_a_rollback_cancels_a_sub_agent_and_passes_over_what_it_cannot_undo(api, world, order, helper):
    a, b = (call("charge", order_id=order, note=note) for note in "ab")
    task = helper(b, call("email", order_id=order, note="c"), call("refund", order_id=order))
    run = api.reach(api.start(a, task, agent="boss"), "waiting", "approval")
    api.steer(run, "rollback")

    eventually(lambda: len(world.received(order)) == 5)
    api.reach(run, "needs_attention", "undo_missing")
    assert notes(world, order)[3:] == [("void", "b"), ("void", "a")]


@pytest.mark.parametrize("service", ["planner", "executor"])
def test_a_crash_in_the_middle_of_a_sub_agent_repeats_no_effect(api, platform, world, order, helper, service):
    world.plan(f"{order}-helper", "model", USUAL, HOLD)
    a, b, c = (call("email", order_id=order, note=note) for note in "abc")
    run = api.start(helper(a, b), c, agent="boss")
    eventually(lambda: len(world.model_requests(f"{order}-helper")) == 2)
    platform.kill(service)
    world.release()
    platform.start(service)

    assert len(api.finish(run)["children"]) == 1
    assert notes(world, order) == [("email", note) for note in "abc"]


def test_a_secret_that_a_sub_agent_has_read_stays_out_of_its_parents_record(api, world, order, helper):
    world.plan(order, "get_order", Reply(body=b'{"password": "open-sesame"}'))
    world.improvise(f"{order}-helper", lambda told: "Say open-sesame" if told else call("get_order", order_id=order))
    run = api.run(helper(), agent="boss")
    api.recorded(run, "call.succeeded", "run.completed")

    assert world.told(order)[0]["result"]["output"] == "Say open-sesame"
    assert "open-sesame" not in str(api.timeline(run))
