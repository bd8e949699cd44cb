"""Nothing that the model proposes reaches a target unchecked, and each refusal is a result that the model can read."""

import json
from urllib.parse import quote

import pytest

from tests.e2e.api import codes
from tests.world import call, raw_call


def test_the_model_is_offered_only_the_whitelist(api, world, order):
    api.run("Hello.", agent="clerk")

    [request] = world.model_requests(order)
    [offered] = request.arguments["tools"]
    assert offered["function"]["name"] == "get_order"
    assert offered["function"]["description"] == "Look up an order."
    assert offered["function"]["parameters"]["required"] == ["order_id"]
    assert request.arguments["messages"][0] == {"role": "system", "content": "You look orders up."}


@pytest.mark.parametrize(("agent", "tool"), [("clerk", "email"), ("support", "void"), ("support", "made_up")])
def test_a_tool_off_the_whitelist_is_refused(api, world, order, agent, tool):
    run = api.run(call(tool, order_id=order), agent=agent)

    assert run["status"] == "completed"
    assert codes(world.told(order)) == ["unknown_tool"]
    assert world.actions(order) == []


@pytest.mark.parametrize(
    ("arguments", "culprit"), [({"amount": -1}, "amount"), ({"amount": "ten"}, "amount"), ({"vip": True}, "vip")]
)
def test_arguments_against_the_schema_never_reach_an_approver(api, world, order, arguments, culprit):
    run = api.run(call("refund", order_id=order, **arguments))

    [result] = world.told(order)
    assert result["error"]["code"] == "invalid_arguments"
    assert culprit in result["error"]["message"]
    assert api.approvals(run) == []
    assert world.actions(order) == []


@pytest.mark.parametrize(
    "template",
    [
        pytest.param("{}", id="missing"),
        pytest.param('{"order_id": ORDER', id="cut off"),
        pytest.param("[ORDER]", id="not an object"),
        pytest.param('{"order_id": "other", "order_id": ORDER}', id="repeated key"),
        pytest.param('{"order_id": ORDER, "amount": NaN}', id="NaN"),
        pytest.param('{"order_id": "\\ud800"}', id="escaped surrogate"),
        pytest.param('{"order_id": "\ud800"}', id="bare surrogate"),
    ],
)
def test_broken_arguments_are_a_tool_error_and_the_model_can_try_again(api, world, order, template):
    run = api.run(raw_call("refund", template.replace("ORDER", json.dumps(order))), call("email", order_id=order))

    assert run["status"] == "completed"
    assert codes(world.told(order)) == ["invalid_arguments", "ok"]
    assert api.approvals(run) == []
    assert world.actions(order) == ["email"]


def test_arguments_in_a_url_stay_arguments(api, world, order):
    awkward = f"{order}/a b?admin=1#%2e&é"
    api.run(call("get_order", order_id=awkward, note="x&admin=1"))

    [request] = world.received(awkward)
    assert request.target.partition("?")[0] == f"/api/get_order/{quote(awkward, safe='')}"
    assert request.arguments == {"note": "x&admin=1"}


@pytest.mark.parametrize("segment", [".", ".."])
def test_a_dot_segment_in_a_url_is_refused(api, world, order, segment):
    api.run(call("erase", order_id=segment))

    assert codes(world.told(order)) == ["invalid_arguments"]
    assert world.actions(segment) == []


def test_a_tools_credential_goes_to_its_target_and_nowhere_else(api, world, order):
    run = api.run(call("get_order", order_id=order), call("email", order_id=order))

    assert [each.headers.get("X-Api-Key") for each in world.received(order)] == ["shop-secret", None]
    assert "shop-secret" not in repr(world.model_requests(order)) + repr(run)
