"""The load. Each order is one run, and its id ties that run to the target's ledger."""

from dataclasses import dataclass

from tests.world import call, script, turn

THINKING_SECONDS = 0.1


@dataclass(frozen=True)
class Order:
    """`decision` is what the approver will say to its refund, or None if it asks for none.

    The target hangs up on the writes of an order that is `cut_off`, without acting. A crash alone rarely does that.
    """

    id: str
    decision: str | None
    by_event: bool
    sent_twice: bool
    model_repeats: bool
    cut_off: bool

    @property
    def writes(self):
        return ["refund"] * bool(self.decision) + ["email"] * (1 + self.model_repeats)

    @property
    def script(self):
        calls = [call(tool, order_id=self.id) for tool in ("get_order", *self.writes)]
        return script(*(turn(each, delay_seconds=THINKING_SECONDS) for each in calls))


def plan_orders(count, random):
    return [
        Order(
            id=f"order-{number}",
            decision=random.choice(["approve", "approve", "reject", None]),
            by_event=random.random() < 0.5,
            sent_twice=random.random() < 0.1,
            model_repeats=number % 10 == 0,
            cut_off=number % 50 == 1,
        )
        for number in range(count)
    ]
