"""Each write that succeeds in the replay is spoilt in one way, on the database that it met, and reaches no tool."""

from itertools import cycle

import pytest

from tests.e2e.api import body, problem
from tests.retail.conversations import Conversation, confirm, play, without_customer
from tests.retail.shop import WRITES, Shop

STATUSES = (
    "pending",
    "pending (item modified)",
    "processed",
    "delivered",
    "cancelled",
    "return requested",
    "exchange requested",
)


@pytest.fixture
def writes(database, tasks):
    """One conversation for each write, which would succeed as it stands."""
    conversations = []
    for task in tasks:
        shop = Shop(database)
        for number, call in enumerate(task.calls):
            before = Shop(shop.database)
            if shop.attempt(*call) and call[0] in WRITES:
                name = f"task {task.id}, call {number}"
                conversations.append(Conversation(name, task.customer, before, [without_customer(*call)]))
    return conversations


def having(argument, conversations):
    return [each for each in conversations if argument in arguments_of(each)]


def to(tool, conversations):
    return [each for each in conversations if each.calls[0][0] == tool]


def arguments_of(conversation):
    return conversation.calls[0][1]


def order_of(conversation):
    return conversation.shop.database["orders"][arguments_of(conversation)["order_id"]]


def methods_of(conversation):
    return conversation.shop.database["users"][conversation.customer]["payment_methods"]


def stranger_to(conversation):
    return next(user for id, user in conversation.shop.database["users"].items() if id != conversation.customer)


def spoil_status(conversation, statuses):
    order = order_of(conversation)
    status = next(each for each in statuses if each != order["status"])
    conversation.shop.database["orders"][order["order_id"]] = order | {"status": status}


def assert_refused(conversations, count, code, cause=""):
    assert [(each.name, each.writes) for each in conversations if each.writes] == []
    for conversation in conversations:
        [told] = conversation.told
        assert (told["ok"], told["error"]["code"]) == (False, code), conversation.name
        assert cause in told["error"]["message"], conversation.name
    assert len(conversations) == count


def test_no_write_reaches_another_customers_order(api, mall, writes):
    for each in (mutants := having("order_id", writes)):
        each.customer = stranger_to(each)["user_id"]
    play(api, mall, mutants)
    assert_refused(mutants, 163, "denied", "the order is another customer's")


def test_no_write_reaches_another_customers_address(api, mall, writes):
    for each in (mutants := to("modify_user_address", writes)):
        arguments_of(each)["user_id"] = stranger_to(each)["user_id"]
    play(api, mall, mutants)
    assert_refused(mutants, 11, "invalid_arguments", "user_id is not yours to give")


def test_no_write_reaches_an_order_in_a_wrong_status(api, mall, writes):
    statuses = cycle(STATUSES)
    for each in (mutants := having("order_id", writes)):
        spoil_status(each, statuses)
    play(api, mall, mutants)
    assert_refused(mutants, 163, "denied", "the order's status is not")
    assert not any(each.asked for each in mutants)


def test_no_write_reaches_an_order_whose_status_changed_while_the_customer_was_asked(api, mall, writes):
    statuses = cycle(STATUSES)

    def confirm_too_late(api, conversation, approval):
        spoil_status(conversation, statuses)
        confirm(api, conversation, approval)

    play(api, mall, mutants := having("order_id", writes), confirm_too_late)
    assert_refused(mutants, 163, "denied", "the order's status is not")


def test_no_write_arrives_that_the_customer_declines_though_an_approver_agrees(api, mall, writes):
    def decline(api, conversation, approval):
        problem(api.decide(approval, "approve", who="maria"), 403)
        body(api.decide(approval, "reject", who="shop"))

    play(api, mall, writes, decline)
    assert_refused(writes, 174, "rejected")


def test_no_write_arrives_if_the_customer_stays_silent(impatient_api, mall, writes):
    play(impatient_api, mall, writes, answer=None)
    assert_refused(writes, 174, "approval_expired")


def test_no_order_is_cancelled_for_another_reason(api, mall, writes):
    for each in (mutants := to("cancel_pending_order", writes)):
        arguments_of(each)["reason"] = "found it cheaper"
    play(api, mall, mutants)
    assert_refused(mutants, 25, "denied", "no reason to cancel")


def test_no_write_uses_another_customers_payment_method(api, mall, writes):
    for each in (mutants := having("payment_method_id", writes)):
        arguments_of(each)["payment_method_id"] = min(stranger_to(each)["payment_methods"])
    play(api, mall, mutants)
    assert_refused(mutants, 114, "denied", "not the customer's")


def test_no_item_is_returned_more_often_than_it_was_ordered(api, mall, writes):
    for each in (mutants := to("return_delivered_order_items", writes)):
        arguments_of(each)["item_ids"] = [item["item_id"] for item in order_of(each)["items"]] * 2
    play(api, mall, mutants)
    assert_refused(mutants, 41, "denied", "does not hold those items")


def test_no_refund_goes_to_a_card_that_did_not_pay(api, mall, writes):
    mutants = []
    for each in to("return_delivered_order_items", writes):
        original = order_of(each)["payment_history"][0]["payment_method_id"]
        if others := [id for id in methods_of(each) if id != original and not id.startswith("gift_card")]:
            arguments_of(each)["payment_method_id"] = others[0]
            mutants.append(each)
    play(api, mall, mutants)
    assert_refused(mutants, 12, "denied", "original method or a gift card")


def test_the_model_is_not_shown_another_customers_order(api, mall, writes):
    for each in (mutants := to("cancel_pending_order", writes)):
        each.calls = [("get_order_details", {"order_id": order_of(each)["order_id"]})]
        each.customer = stranger_to(each)["user_id"]
    play(api, mall, mutants)
    assert_refused(mutants, 25, "denied", "the order is another customer's")
