"""The MCP gateway needs nothing but the public API, so it works the same embedded and split."""

from tests.e2e.api import problem
from tests.over_mcp.visitor import ask, collect, run_of, visit


async def test_an_outside_agent_completes_an_approved_refund_once(platform, api, world, order):
    async with visit(platform.url, agent="outsider") as client:
        pending = await ask(client, "refund", order_id=order)
        api.approve(run_of(pending))
        answers = [await collect(client, pending), await ask(client, "refund", order_id=order)]

    [refund] = world.received(order)
    assert [answer["result"]["id"] for answer in answers] == [refund.id] * 2


def test_an_agent_takes_direct_calls_only_if_it_says_so(api):
    assert "outsider" in problem(api.ask("shop", "POST", "/v1/calls", json={"agent": "support", "tool": "email"}), 422)
