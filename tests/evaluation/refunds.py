"""The case that most tests start from."""

from tests.world import call, script

RESULTS = {"get_order": {"total": 900}, "refund_order": {"id": "R1"}}


def refund(amount=42.5, *, key=None, says="Refunded.", **changes):
    turns = call("get_order", order_id="A1"), call("refund_order", order_id="A1", amount=amount), says
    expect = {"calls": ["get_order", "refund_order"]}
    return {"input": script(*turns, key=key), "results": RESULTS, "approvals": "approve", "expect": expect} | changes
