"""Once a run has read untrusted content, a person sees each of its writes first."""

import pytest

from tests.e2e.api import body, codes, only_embedded, only_on_kafka, state
from tests.world import HANG_UP, USUAL, Reply, call, script

WAITING = ("waiting", "approval")


@pytest.mark.parametrize(("platform", "answer"), [("split", USUAL), ("embedded", Reply(404))], indirect=["platform"])
def test_writes_after_an_untrusted_read_need_review_and_the_approver_sees_why(api, world, order, answer):
    world.plan(order, "reviews", answer)
    before, after = (call("email", order_id=order, note=note) for note in "ab")
    run = api.start(before, call("read_reviews", order_id=order), call("get_order", order_id=order), after)

    approval = api.pending(run)
    assert (approval["level"], approval["untrusted"]) == ("review", ["read_reviews"])
    assert "untrusted content from read_reviews" in approval["reason"]
    assert world.actions(order) == ["email", "reviews", "get_order"]
    api.approve(run)
    api.finish(run)
    assert world.actions(order)[3:] == ["email"]


@only_on_kafka
def test_an_untrusted_trigger_marks_its_run_from_the_start(api, topics, world, order):
    approval = api.pending(api.trigger(topics, "shop.mail", order, script(call("email", order_id=order))))

    assert approval["untrusted"] == ["the topic shop.mail"]
    assert "shop.mail" in approval["reason"]
    assert world.actions(order) == []


@only_embedded
def test_what_an_untrusted_probe_tells_the_model_marks_the_run(api, world, order):
    world.plan(order, "reply", HANG_UP)
    run = api.start(call("reply", order_id=order), call("email", order_id=order), params={"wait": 30})

    assert state(run) == WAITING
    assert world.actions(order) == ["reply", "reviews"]


@only_embedded
def test_rules_see_the_mark(api, world, order):
    before, after = (call("publish", order_id=order, note=note) for note in "ab")
    api.run(before, call("read_reviews", order_id=order), after)

    assert codes(world.told(order)) == ["ok", "ok", "denied"]
    assert world.actions(order) == ["publish", "reviews"]


@only_embedded
def test_a_declared_undo_needs_no_review(api, world, order):
    run = api.run(call("pay", order_id=order, amount=0.1), call("read_reviews", order_id=order))
    body(api.steer(run, "rollback"), 202)

    api.reach(run, "rolled_back")
    assert world.actions(order) == ["pay", "reviews", "void"]
