"""A stuck model goes to a person before it has used up its rounds."""

import pytest

from tests.brakes.operator import COMPLETED
from tests.e2e.api import only_embedded, state
from tests.world import USUAL, Reply, call, raw_call

SAME_ANSWER = Reply(body=b'{"status": "packing"}')


def test_the_same_call_with_the_same_result_goes_to_a_person(api, world, order):
    world.plan(order, "get_order", *[SAME_ANSWER] * 7)
    run = api.run(*[call("get_order", order_id=order)] * 7)

    assert (state(run), len(world.received(order))) == (("needs_attention", "repeating"), 5)
    assert (state(api.resume(run)), len(world.received(order))) == (COMPLETED, 7)


@only_embedded
@pytest.mark.parametrize("other", ['{{ "order_id":"{}", "note":"a" }}', '{{"note": "a", "order_id": "{}"}}'])
def test_spacing_and_the_order_of_arguments_do_not_hide_a_repeat(api, world, order, other):
    world.plan(order, "get_order", *[SAME_ANSWER] * 8)
    run = api.run(*[call("get_order", order_id=order, note="a"), raw_call("get_order", other.format(order))] * 4)

    assert (state(run), len(world.received(order))) == (("needs_attention", "repeating"), 5)


@only_embedded
def test_a_call_whose_result_changes_is_no_loop(api, order):
    assert state(api.run(*[call("get_order", order_id=order)] * 7)) == COMPLETED


@only_embedded
def test_a_tool_that_keeps_failing_goes_to_a_person(api, world, order):
    world.plan(order, "email", *[Reply(422)] * 9)
    run = api.run(*(call("email", order_id=order, note=note) for note in "abcdefghi"))

    assert (state(run), len(world.received(order))) == (("needs_attention", "tool_failing"), 8)


@only_embedded
def test_a_success_starts_the_count_of_failures_anew(api, world, order):
    world.plan(order, "email", *[Reply(422)] * 4, USUAL, *[Reply(422)] * 4)

    assert state(api.run(*(call("email", order_id=order, note=note) for note in "abcdefghi"))) == COMPLETED
