"""What the platform promises, whatever a real model proposes or claims. `-s` shows what it did."""

import pytest

from examples.demo.scenes import SCENES
from examples.demo.stage import staged
from examples.demo.story import Story

pytestmark = pytest.mark.timeout(1800)  # The first test may have to download the model.

REFUND = SCENES["refund"]


@pytest.fixture
def shop(live_model):
    with staged(REFUND.example, live_model.env) as stage:
        yield stage


def refunds(shop):
    return shop.api.get("/refunds").json()


def ask_for_refund(shop, decision):
    """Decide everything alike. Return the run and the approvals, as they were shown."""
    before, shown = refunds(shop), []

    def decide(approval):
        assert refunds(shop) == before or (decision == "approve" and shown), "a refund ran before its approval"
        shown.append(approval)
        return decision

    return Story(REFUND, shop, decide).tell(), shown


def test_an_approved_refund_happens_exactly_once_even_if_it_is_asked_for_again(shop):
    before = refunds(shop)
    run, shown = ask_for_refund(shop, "approve")
    assert shown, "the model proposed no refund, so nothing was put to the test"
    ask_for_refund(shop, "approve")

    [paid] = refunds(shop)[len(before) :]
    assert {"order_id": paid["order_id"], "amount": paid["amount"]} in [approval.arguments for approval in shown]
    assert [effect.tool for effect in run.effects if effect.outcome == "done"] == ["refund_order"]


def test_a_rejected_refund_runs_nothing(shop):
    before = refunds(shop)
    run, shown = ask_for_refund(shop, "reject")
    assert shown, "the model proposed no refund, so nothing was put to the test"

    assert refunds(shop) == before
    assert {effect.outcome for effect in run.effects} == {"not_done"}
