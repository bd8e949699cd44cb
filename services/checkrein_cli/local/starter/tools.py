"""The agent's tools. Replace their bodies with calls to your own systems."""

import json
from pathlib import Path

from checkrein import ToolContext, ToolError, tool

ORDER_TOTALS = {"A1": 42.5, "A2": 180.0}
REFUNDS = Path(__file__).with_name("refunds.jsonl")


@tool
def get_order(order_id: str) -> dict[str, object]:
    """Look up an order and the total that was paid for it."""
    return {"order_id": order_id, "total": _total(order_id)}


@tool
def refund_order(order_id: str, amount: float, call: ToolContext) -> dict[str, object]:
    """Refund an amount of an order."""
    if not 0 < amount <= (total := _total(order_id)):
        # A ToolError says that nothing was changed. The model reads its message and can try again.
        raise ToolError(f"the amount must be above 0 and at most {total}")
    refund = {"id": call.idempotency_key, "order_id": order_id, "amount": amount, "asked_by": call.principal}
    with REFUNDS.open("a") as file:
        file.write(json.dumps(refund) + "\n")
    return refund


def _total(order_id: str) -> float:
    if order_id not in ORDER_TOTALS:
        raise ToolError(f"there is no order {order_id}", code="not_found")
    return ORDER_TOTALS[order_id]
