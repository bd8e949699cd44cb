"""Spans of an embedded server, as a collector gets them."""

import secrets

from tests.e2e.api import eventually
from tests.telemetry.conftest import logged, scrape
from tests.world import Reply, call, script

END = "invoke_agent support", "record run.completed"


def test_a_retry_is_a_span_of_its_own_and_the_one_that_the_target_was_told_of(api, world, receiver, order):
    world.plan(order, "get_order", Reply(503))
    world.plan(order, "model", Reply(503))
    run = api.run(call("get_order", order_id=order))
    spans = {span.id: span for span in receiver.trace(run["trace_id"], *END)}
    requests = [*world.model_requests(order), *world.received(order)]
    told = [spans[each.headers["traceparent"].split("-")[2]] for each in requests]
    assert [(span.name, span.failed) for span in told] == [
        *(("chat scripted", failed) for failed in (True, False, False)),
        *(("execute_tool get_order", failed) for failed in (True, False)),
    ]
    assert len({span.id for span in told}) == 5
    assert receiver.headers["x-team"] == "payments"


def test_a_python_tool_is_given_its_span(api, world, receiver, order):
    run = api.run(call("chatter", text="hello"))
    [span] = [span for span in receiver.trace(run["trace_id"], *END) if span.name == "execute_tool chatter"]
    assert world.told(order)[0]["result"] == f"00-{run['trace_id']}-{span.id}-01"


def test_a_sub_agent_lies_under_the_call_that_started_it(api, receiver):
    run = api.run(call("ask_clerk", task=script("Found.")))
    spans = {span.name: span for span in receiver.trace(run["trace_id"], *END, "invoke_agent clerk")}
    assert spans["invoke_agent clerk"].parent == spans["call ask_clerk"].id
    assert spans["call ask_clerk"].parent == spans["invoke_agent support"].id


def test_a_trace_stays_whole_over_a_crash_while_its_run_waits(api, embedded, receiver, order):
    trace_id = secrets.token_hex(16)
    run = api.start(call("refund", order_id=order), headers={"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01"})
    api.pending(run)
    receiver.trace(trace_id, "chat scripted", "execute_tool get_order")
    embedded.kill("all")
    embedded.start("all")
    api.approve(run)
    spans = receiver.trace(trace_id, *END)
    by_id = {span.id: span for span in spans}
    [root] = [span for span in spans if span.parent not in by_id]
    assert (root.name, root.parent, len(by_id)) == ("invoke_agent support", "00f067aa0ba902b7", len(spans))
    slack_ns = 1e6
    for span in spans:
        if span is not root and span.service != "checkrein-audit":
            assert by_id[span.parent].start - slack_ns <= span.start <= span.end <= by_id[span.parent].end + slack_ns


def test_a_rollback_after_the_end_does_not_send_the_runs_span_again(api, receiver):
    run = api.run("Hello.")
    api.steer(run, "rollback")
    names = [span.name for span in receiver.trace(run["trace_id"], *END, "rolled_back")]
    assert names.count("invoke_agent support") == 1


def test_nothing_that_a_model_or_a_tool_wrote_is_in_a_span_a_metric_or_the_log(api, embedded, world, receiver, order):
    world.plan(order, "get_order", Reply(400, b'{"error": {"code": "hush_code", "message": "hush"}}'))
    turns = call("hush_tool"), call("get_order", order_id=order, note="hush"), call("email", hush=1), "Hush."
    run = api.run(*turns, context={"customer": "hush"})
    spans = receiver.trace(run["trace_id"], *END)
    assert {span.name: span.attributes["error.type"] for span in spans if span.name.startswith("call")} == {
        "call (unknown)": "unknown_tool",
        "call get_order": "failed",
        "call email": "invalid_arguments",
    }
    assert "hush" not in repr([receiver.bodies, scrape(embedded).text, embedded.log("all")]).lower()


def test_runs_go_on_while_the_collector_refuses_and_the_log_says_so_once(api, embedded, receiver):
    receiver.refusing.set()
    for _ in range(2):
        lost = scrape(embedded)("spans_total", outcome="lost")
        assert api.run("Hello.")["status"] == "completed"
        eventually(lambda lost=lost: scrape(embedded)("spans_total", outcome="lost") >= lost + 3)
    receiver.refusing.clear()
    receiver.trace(api.run("Hello.")["trace_id"], *END)
    eventually(lambda: "the collector is back" in embedded.log("all"))
    assert sum("the collector takes no spans" in line["message"] for line in logged(embedded)) == 1
