"""Rules judge a call by its arguments, by facts that the executor reads, and by who asks. They only tighten."""

import json

import pytest

from tests.e2e.api import body, codes, effects, eventually, paid, state
from tests.world import Reply, call


def plan_order(world, order, *readings):
    world.plan(order, "get_order", *(Reply(body=json.dumps(each).encode()) for each in readings))


def refusing_rules(api, run):
    return [each["rule"] for each in api.records(run, "call.refused")]


def offered(world, order):
    return {each["function"]["name"]: each["function"] for each in world.model_requests(order)[-1].arguments["tools"]}


def test_a_denial_beats_every_other_match_and_asks_nobody(api, world, order):
    run = api.run(call("reimburse", order_id=order, amount=10000.01))

    [told] = world.told(order)
    assert (told["error"]["code"], effects(run)) == ("denied", [("reimburse", "not_done")])
    assert "above the ceiling" in told["error"]["message"]
    assert refusing_rules(api, run) == ["ceiling"]
    assert api.approvals(run) == world.actions(order) == []


@pytest.mark.parametrize(
    ("amount", "level", "panel", "rules"),
    [
        (100, "review", {"roles": [], "quorum": 1}, []),
        (500.0, "review", {"roles": ["finance"], "quorum": 1}, ["sizeable"]),
        (500.5, "strict", {"roles": ["finance"], "quorum": 2}, ["sizeable", "large"]),
    ],
)
def test_the_strictest_match_wins_and_the_timeline_names_each(api, world, order, amount, level, panel, rules):
    run = api.start(call("reimburse", order_id=order, amount=amount))
    approval, [held] = api.pending(run), api.records(run, "call.held")

    assert (approval["level"], approval["approvers"], approval["quorum"]) == (level, [panel], panel["quorum"])
    assert approval["rules"] == held["rules"] == [*rules, "reimburse approval"]
    assert world.actions(order) == []


def test_a_rule_that_cannot_be_checked_denies(api, world, order):
    run = api.run(call("reimburse", order_id=order))

    [refused] = api.records(run, "call.refused")
    assert (refused["rule"], codes(world.told(order))) == ("sizeable", ["denied"])
    assert "amount" in refused["cause"]
    assert api.approvals(run) == world.actions(order) == []


def test_facts_are_read_before_the_rules_and_kept_from_the_model(api, world, order):
    plan_order(world, order, *[{"total": 42.5, "card": "ending 4242"}] * 2)
    run = api.run(call("repay", order_id=order, amount=50), call("repay", order_id=order, amount=20))

    assert codes(world.told(order)) == ["denied", "ok"]
    assert refusing_rules(api, run) == ["repay rule 1"]
    assert (world.actions(order), paid(world, order)) == (["get_order", "get_order", "pay"], [20])
    assert "ending 4242" not in repr(world.model_requests(order))


@pytest.mark.parametrize(("total", "told", "payments"), [(100, "ok", [80]), (60, "denied", [])])
def test_facts_are_read_again_before_an_approved_call_runs(api, world, order, total, told, payments):
    plan_order(world, order, {"total": 100}, {"total": total})
    run = api.start(call("repay", order_id=order, amount=80))
    api.approve(run)
    api.finish(run)

    assert len(world.received(order, "get_order")) == 2
    assert (codes(world.told(order)), paid(world, order)) == ([told], payments)


def test_a_fact_that_changes_while_a_call_waits_can_demand_another_approver(api, world, order):
    plan_order(world, order, {"total": 100}, *[{"total": 100, "disputed": True}] * 2)
    run = api.start(call("repay", order_id=order, amount=80))
    api.approve(run)
    again = api.pending(run)

    assert (again["approvers"], again["votes"]) == ([{"roles": ["legal"], "quorum": 1}], [])
    assert (again["facts"]["order"]["disputed"], paid(world, order)) == (True, [])
    api.approve(run, "lena")
    api.finish(run)
    assert paid(world, order) == [80]


@pytest.mark.parametrize(
    "replies",
    [[Reply(404)], [Reply(500)] * 3, [Reply(body=b"{}")], [Reply(body=b'{"total": "9000"}')], [Reply(body=b"<html>")]],
    ids=["refused", "down", "no such field", "text for a number", "not JSON"],
)
def test_a_fact_that_fails_denies(api, world, order, replies):
    world.plan(order, "get_order", *replies)
    run = api.run(call("repay", order_id=order, amount=1))

    assert (codes(world.told(order)), api.approvals(run)) == (["denied"], [])
    assert world.actions(order) == ["get_order"] * len(replies)


def test_a_fact_that_fails_after_the_approval_denies(api, world, order):
    world.plan(order, "get_order", Reply(body=b'{"total": 100}'), Reply(404))
    run = api.start(call("repay", order_id=order, amount=80))
    api.approve(run)
    api.finish(run)

    assert (codes(world.told(order)), paid(world, order)) == (["denied"], [])


def test_a_fact_is_tried_again_after_a_passing_failure(api, world, order):
    world.plan(order, "get_order", Reply(503), Reply(body=b'{"total": 100}'))
    api.run(call("repay", order_id=order, amount=1))

    assert world.actions(order) == ["get_order", "get_order", "pay"]


@pytest.mark.parametrize(
    "oddity",
    [str(2**80), "1e999", "NaN", '"\\ud800\\u0000"', json.dumps("x" * 100_000)],
    ids=["huge integer", "huge decimal", "NaN", "surrogate and NUL", "long"],
)
def test_an_odd_field_that_no_rule_reads_does_not_stop_a_call(api, world, order, oddity):
    world.plan(order, "get_order", *[Reply(body=f'{{"total": 100, "odd": {oddity}}}'.encode())] * 2)
    run = api.start(call("repay", order_id=order, amount=80))
    assert state(api.read(run, wait=30)) == ("waiting", "approval"), world.told(order)
    api.approve(run)
    api.finish(run)

    assert paid(world, order) == [80]


def test_a_cancel_while_a_fact_is_being_read_runs_nothing(api, world, order):
    world.plan(order, "get_order", Reply(body=b'{"total": 100}', hold=True))
    run = api.start(call("repay", order_id=order, amount=1))
    eventually(lambda: world.actions(order))
    body(api.steer(run, "cancel"), 202)
    api.records(run, "call.refused")
    world.release(order)

    assert effects(api.reach(run, "cancelled")) == [("repay", "not_done")]
    assert world.actions(order) == ["get_order"]


def test_rules_see_the_calls_that_succeeded_in_this_run(api, world, order):
    look, tip = call("get_order", order_id=order), call("tip", order_id=order, amount=5)
    api.run(look, key=f"{order}-earlier")
    world.plan(order, "get_order", Reply(404))
    run = api.run(tip, look, call("get_order", order_id=f"{order}-other"), tip, [look, tip])

    assert codes(world.told(order)) == ["denied", "http_404", "ok", "denied", "ok", "ok"]
    assert set(refusing_rules(api, run)) == {"look first"}
    assert paid(world, order) == [5]


def test_rules_see_a_call_from_far_back_in_a_run(api, world, order):
    chatter = [call("email", order_id=order, note=letter * 1500) for letter in "abc"]
    api.run([call("get_order", order_id=order), *chatter], call("tip", order_id=order, amount=5))

    assert paid(world, order) == [5]


def test_rules_see_the_context_in_every_turn_and_deny_without_it(api, world, order):
    other = f"{order}-other"
    api.run(call("unlock", order_id=order), key=other)
    api.run(call("unlock", order_id=other), call("unlock", order_id=order), context={"order": order})

    assert (codes(world.told(other)), codes(world.told(order))) == (["denied"], ["denied", "ok"])
    assert (world.actions(other), world.actions(order)) == ([], ["unlock"])


def test_rules_see_the_requesters_name_tenant_and_roles(api, world, order):
    runs = {who: api.run(call("reprice", order_id=order, note=who), who=who) for who in ("kiosk", "shop", "branch")}
    api.run(call("reprice", order_id=order), who="rival")

    assert refusing_rules(api, runs["kiosk"]) == ["no kiosk"]
    assert refusing_rules(api, runs["shop"]) == ["managers only"]
    assert "home only" in world.told(order)[0]["error"]["message"]
    assert [each.arguments["note"] for each in world.received(order)] == ["branch"]


def test_bound_arguments_reach_the_target_and_never_the_model(api, world, order):
    customer = 2**64 - 59
    api.run(call("redeem", order_id=order, amount=5), context={"customer": customer})

    [sent], schema = world.received(order), offered(world, order)["redeem"]["parameters"]
    assert sent.arguments["customer"] == customer
    assert sent.headers["Idempotency-Key"] == f'"{sent.arguments["key"]}"'
    assert sorted(schema["properties"]) == sorted(schema["required"]) == ["amount", "order_id"]
    assert str(customer) not in repr(world.model_requests(order))


def test_the_model_cannot_give_a_bound_argument_even_if_the_context_lacks_it(api, world, order):
    theirs = call("redeem", order_id=order, amount=5, customer=8)
    api.run(theirs, context={"customer": 7}, key=f"{order}-with")
    api.run(theirs, call("redeem", order_id=order, amount=5))

    assert codes(world.told(f"{order}-with")) == ["invalid_arguments"]
    assert codes(world.told(order)) == ["invalid_arguments", "denied"]
    assert world.actions(order) == []


def test_a_bound_key_does_not_make_a_repeat_a_new_call(api, world, order):
    api.run(*(call("redeem", order_id=order, amount=amount) for amount in (5, 5, 6)), context={"customer": 7})

    assert codes(world.told(order)) == ["ok", "already_done", "ok"]
    assert paid(world, order) == [5, 6]
    assert len({each.arguments["key"] for each in world.received(order)}) == 2


@pytest.mark.parametrize(("who", "told", "sent"), [("shop", "unknown_tool", []), ("branch", "ok", ["pay"])])
def test_a_tool_with_roles_exists_only_for_requesters_who_hold_one(api, world, order, who, told, sent):
    api.run(call("discount", order_id=order), who=who)

    assert ("discount" in offered(world, order)) == bool(sent)
    assert (codes(world.told(order)), world.actions(order)) == ([told], sent)


def test_a_role_does_not_widen_the_whitelist(api, world, order):
    api.run(call("discount", order_id=order), who="branch", agent="clerk")

    assert list(offered(world, order)) == ["get_order"]
    assert (codes(world.told(order)), world.actions(order)) == (["unknown_tool"], [])
