"""Agents from outside use the same gate, through /mcp."""

import asyncio
import json
from pathlib import Path

import pytest
from mcp import MCPError
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from deploy.local import Platform
from tests.e2e.api import effects, eventually, problem
from tests.over_mcp.visitor import ask, collect, run_of, visit
from tests.world import HANG_UP, HOLD, Reply

CONFIG = Path(__file__).with_name("gateway.yaml")


@pytest.fixture(scope="module")
def embedded(world, tmp_path_factory):
    variables = {"WORLD_URL": world.url, "CHECKREIN_TOKEN": "token-of-shop"}
    with Platform(CONFIG, tmp_path_factory.mktemp("mcp"), variables) as platform:
        yield platform


@pytest.fixture
def platform(embedded):
    yield embedded
    assert "Traceback" not in embedded.log("gateway")


@pytest.fixture
def connect(platform, order):
    """Each test is a customer of its own."""
    return lambda **options: visit(platform.url, **{"customer": order} | options)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_completes_an_approved_refund_once(connect, api, world, order, mode):
    async with connect(mode=mode) as client:
        pending = await ask(client, "refund", order_id=order, amount=2**70 + 1)
        assert (pending["reason"], world.actions(order)) == ("approval", [])
        assert (await ask(client, "refund", amount=2**70 + 1, order_id=order))["handle"] == pending["handle"]
        api.approve(run_of(pending))
        done = await collect(client, pending)
        again = await ask(client, "refund", order_id=order, amount=2**70 + 1)

    [refund] = world.received(order)
    assert refund.arguments["amount"] == 2**70 + 1
    assert done == {"ok": True, "result": {"id": refund.id, "order_id": order}}
    assert again.pop("repeat")
    assert again == done
    assert effects(api.read(run_of(pending))) == [("refund", "done")]
    assert "model.replied" not in api.recorded(run_of(pending), "approval.approved", "call.succeeded", "run.completed")


async def test_a_pydantic_ai_agent_completes_an_approved_refund_once(platform, api, world, order):
    def model(messages, info):
        if len(messages) == 1:
            assert "refund" in [tool.name for tool in info.function_tools]
            return ModelResponse([ToolCallPart("refund", {"order_id": order, "amount": 5})])
        answer = messages[-1].parts[0].content
        if answer.get("pending"):
            api.approve(run_of(answer))
            return ModelResponse([ToolCallPart("checkrein_collect", {"handle": answer["handle"]})])
        return ModelResponse([TextPart(answer["result"]["id"])])

    tools = MCPToolset(f"{platform.url}/mcp?agent=desk", headers={"Authorization": "Bearer token-of-shop"})
    result = await Agent(FunctionModel(model), toolsets=[tools]).run("Refund the order.")

    assert [each.id for each in world.received(order)] == [result.output]


async def test_a_caller_sees_and_calls_only_permitted_tools_without_bound_arguments(connect, world, order):
    async with connect() as client, connect(who="branch") as manager:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == {"get_order", "refund", "email", "wire", "credit", "checkrein_collect"}
        assert "erase" in [tool.name for tool in (await manager.list_tools()).tools]
        assert "customer" not in json.dumps(tools["credit"].input_schema)
        for hidden in ("erase", "read_note", "invented"):
            with pytest.raises(MCPError, match="There is no tool"):
                await ask(client, hidden, order_id=order)
        assert (await ask(client, "credit", order_id=order, customer="C2"))["error"]["code"] == "invalid_arguments"
        assert (await ask(client, "credit", order_id=order))["ok"]

    assert [each.arguments["customer"] for each in world.received(order)] == [order]


async def test_a_call_that_is_sent_again_after_a_broken_stream_has_one_effect(connect, world, order):
    async def email():
        async with connect() as client:
            return await ask(client, "email", order_id=order)

    world.plan(order, "email", HOLD)
    broken = asyncio.create_task(email())
    await asyncio.to_thread(eventually, lambda: world.actions(order))
    broken.cancel()
    await asyncio.wait([broken])
    resent = asyncio.gather(email(), email(), email())
    world.release(order)

    assert {answer["result"]["id"] for answer in await resent} == {each.id for each in world.received(order)}
    assert world.actions(order) == ["email"]


async def test_a_call_is_made_anew_with_a_new_key_after_the_window_or_if_it_changed_nothing(connect, world, order):
    world.plan(order, "email", Reply(404))
    async with connect() as client, connect(agent="forgetful") as forgetful:
        made = [await ask(client, "email", key, order_id=order) for key in (None, None, None, "a", "b", "a")]
        made += [await ask(forgetful, "email", order_id=order) for _ in range(2)]
        made += [await ask(client, "get_order", order_id=order) for _ in range(2)]
        assert (await ask(client, "email", "a", order_id=order, amount=1))["error"]["code"] == "key_reused"

    assert [index for index, answer in enumerate(made) if "repeat" in answer] == [2, 5]
    assert world.actions(order) == ["email"] * 6 + ["get_order"] * 2


async def test_a_call_of_unknown_outcome_stays_a_repeat_whatever_the_window(connect, api, world, order):
    world.plan(order, "email", HANG_UP)
    async with connect(agent="forgetful") as client:
        first, second = [await ask(client, "email", order_id=order) for _ in range(2)]
        assert (second["handle"], second["reason"]) == (first["handle"], "unknown_outcome")
        api.resolve(api.unknown(run_of(first)), "done", result="sent")
        assert await collect(client, first) == {"ok": True, "result": "sent"}

    assert world.actions(order) == ["email"]


async def test_a_refused_strict_call_closes_its_tool_to_the_next_calls(connect, api, world, order):
    async with connect() as client, connect(customer="another") as other:
        refused, spare = [await ask(client, "wire", order_id=order, amount=amount) for amount in (1, 2)]
        api.reject(run_of(refused))
        assert (await collect(client, refused))["error"]["code"] == "rejected"
        api.approve(run_of(spare))
        assert (await collect(client, spare))["error"]["code"] == "tool_closed"
        assert (await ask(client, "wire", "new-key", order_id=order, amount=3))["error"]["code"] == "tool_closed"
        assert (await ask(other, "wire", order_id=order))["reason"] == "approval"

    assert world.actions(order) == []


async def test_a_closed_tool_opens_again_in_time(connect, api, order):
    async with connect(agent="forgetful") as client:
        api.reject(run_of(refused := await ask(client, "wire", order_id=order)))
        await collect(client, refused)
        assert (await ask(client, "wire", order_id=order))["reason"] == "approval"


async def test_every_write_is_reviewed_where_untrusted_content_could_have_been_read(connect, api, world, order):
    async with connect(agent="reader") as client:
        assert (await ask(client, "read_note", order_id=order))["ok"]
        pending = await ask(client, "email", order_id=order)

    assert "untrusted content from read_note" in api.pending(run_of(pending))["reason"]
    assert world.actions(order) == ["note"]


async def test_a_handle_serves_only_its_own_caller_and_context_and_tells_of_a_cancel(connect, api, order):
    async with connect() as client, connect(customer="another") as other, connect(who="branch") as stranger:
        pending = await ask(client, "refund", order_id=order)
        api.steer(run_of(pending), "cancel")
        assert (await collect(client, pending))["error"]["code"] == "cancelled"
        assert [(await collect(each, pending))["error"]["code"] for each in (other, stranger)] == ["not_found"] * 2


async def test_a_budget_holds_a_call_until_an_operator_lets_it_go(connect, api, world, order):
    async with connect(who="thrifty") as client:
        _, held = [await ask(client, "email", order_id=order, amount=amount) for amount in (1, 2)]
        assert (held["reason"], world.actions(order)) == ("budget", ["email"])
        api.steer(run_of(held), "resume")
        assert (await collect(client, held))["ok"]


async def test_a_principals_concurrency_holds_for_direct_calls(connect, world, order):
    world.plan(order, "email", *[Reply(delay_seconds=0.1)] * 3)
    async with connect(who="hasty") as client:
        await asyncio.gather(*(ask(client, "email", order_id=order, amount=amount) for amount in range(3)))

    assert (world.actions(order), world.peak(order, "email")) == (["email"] * 3, 1)


def test_a_wrong_request_is_refused_before_any_mcp_is_spoken(api):
    assert api.post("/mcp?agent=desk", json={}).headers["WWW-Authenticate"] == "Bearer"
    problem(api.ask("nobody", "POST", "/mcp?agent=desk", json={}), 401)
    problem(api.ask("maria", "POST", "/mcp?agent=desk", json={}), 403)
    problem(api.ask("shop", "POST", "/mcp?agent=desk", {"Origin": "http://page.test"}, json={}), 403)
    problem(api.ask("shop", "POST", "/mcp?agent=desk", {"Checkrein-Context": "[]"}, json={}), 400)
    assert "desk, forgetful, reader" in problem(api.ask("shop", "POST", "/mcp", json={}), 422)
    assert "same key twice" in problem(api.ask("shop", "POST", "/mcp?agent=desk", content='{"a":1,"a":2}'), 400)
    assert "no instructions" in problem(api.submit(agent="desk"), 422)
