"""A typed function is a tool: its signature is the schema, and its failures are results."""

import pytest

from tests.e2e.api import body, codes, effects, eventually
from tests.world import HOLD, call


def test_the_signature_describes_the_tool_and_hides_the_context(api, world, order):
    api.run("Hello.")

    [request] = world.model_requests(order)
    offered = {each["function"]["name"]: each["function"] for each in request.arguments["tools"]}
    assert offered["due_date"]["description"] == "Work out when an order is due."
    assert offered["due_date"]["parameters"]["required"] == ["ordered"]
    assert offered["whoami"]["parameters"]["properties"] == {}


def test_a_function_gets_arguments_of_its_own_types(api, world, order):
    api.run(call("due_date", ordered="2030-02-20"), call("due_date", ordered="soon"))

    assert codes(world.told(order)) == ["ok", "invalid_arguments"]
    assert world.told(order)[0]["result"] == {"due": "2030-03-06"}


def test_an_async_function_gets_a_context_that_the_model_cannot_supply(api, world, order):
    run = api.run(call("whoami"), call("whoami", context={"customer": 8}), who="rival", context={"customer": 7})

    assert codes(world.told(order)) == ["ok", "invalid_arguments"]
    context = world.told(order)[0]["result"]
    assert context.pop("idempotency_key")
    assert context.pop("traceparent").startswith(f"00-{run['trace_id']}-")
    assert context == {
        "principal": "rival",
        "tenant": "other",
        "context": {"customer": 7},
        "run_id": run["id"],
        "trace_id": run["trace_id"],
    }


@pytest.mark.parametrize(("code", "reported"), [(None, "tool_error"), ("order_closed", "order_closed")])
def test_a_tool_error_means_not_done_and_reaches_the_model(api, world, order, code, reported):
    run = api.run(call("decline", code=code))

    assert effects(run) == [("decline", "not_done")]
    assert world.told(order) == [{"ok": False, "error": {"code": reported, "message": "The order is closed."}}]


def test_the_text_of_an_accidental_exception_is_kept_from_the_model(api, world, order):
    api.run(call("broken_read"))

    assert codes(world.told(order)) == ["tool_failed"]
    assert "hunter2" not in repr(world.model_requests(order))


def test_an_accidental_exception_in_a_write_is_an_unknown_outcome(api):
    run = api.start(call("broken_write"))

    assert api.unknown(run)["tool"] == "broken_write"
    assert effects(api.read(run)) == [("broken_write", "unknown")]


def test_a_function_that_outlives_its_timeout_is_unknown_until_it_returns(api, world, order):
    world.plan(order, "book", HOLD)
    run = api.start(call("book", order_id=order))
    api.unknown(run)
    eventually(lambda: world.received(order))
    world.release(order)

    assert effects(api.reach(run, "completed")) == [("book", "done")]
    assert world.actions(order) == ["book"]


def test_a_late_success_that_contradicts_a_resolution_needs_attention(api, world, order):
    world.plan(order, "book", HOLD)
    run = api.start(call("book", order_id=order))
    body(api.resolve(api.unknown(run), "not_done"))
    api.reach(run, "completed")
    eventually(lambda: world.received(order))
    world.release(order)

    assert effects(api.reach(run, "needs_attention", "resolution_contradicted")) == [("book", "done")]
    assert world.actions(order) == ["book"]
