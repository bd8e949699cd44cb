import pytest

from checkrein import CheckreinError, ToolError
from checkrein.testing import OffScriptError, Platform, ScriptedModel, call
from tests.evaluation.refunds import RESULTS

REFUND = [call("refund_order", order_id="A1", amount=42.5), "Done."]


def test_the_runs_of_one_platform_share_its_store_and_those_of_two_do_not():
    one, other = Platform(), Platform()
    first, second, elsewhere = (
        each.run("support", "Refund A1", model=REFUND, results=RESULTS, approvals="approve")
        for each in (one, one, other)
    )

    assert (first.ran, second.ran, elsewhere.ran) == (["refund_order"], [], ["refund_order"])
    assert second.refused[0].code == "already_done"
    assert [(effect.tool, effect.outcome) for effect in first.run.effects] == [("refund_order", "done")]
    assert "approval.approved" in [record.type for record in first.timeline]


async def test_results_and_replies_can_be_functions():
    def get_order(order_id):
        raise ToolError(f"no order {order_id}", code="not_found")

    model = ScriptedModel(call("get_order", order_id="A9"), lambda request: request["messages"][-1]["content"])
    trial = await Platform().run_async("support", "Look", model=model, results={"get_order": get_order})

    assert "no order A9" in trial.run.output
    assert trial.calls[0].code == "not_found"
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]][:2] == ["get_order", "refund_order"]


def test_a_script_that_runs_out_raises():
    with pytest.raises(OffScriptError, match="its script has no more"):
        Platform().run("support", "Look", model=[call("get_order", order_id="A1")], results=RESULTS)


@pytest.mark.parametrize("scene", [{"approval": "approve"}, {"results": {"get_orders": 1}}, {"principal": "bos"}])
def test_a_slip_is_named(scene):
    with pytest.raises(CheckreinError, match="Did you mean"):
        Platform().run("support", "Look", model=["Done."], **scene)
