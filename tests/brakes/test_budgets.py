"""What runs may spend, alone and together. The priced model takes 0.001 for a token in, and 0.005 for one out."""

import pytest

from tests.brakes.operator import COMPLETED
from tests.e2e.api import eventually, only_embedded, problem, state
from tests.world import call, turn

OVER_BUDGET = ("needs_attention", "budget")


def emails(order, count):
    return [call("email", order_id=order, note=str(number)) for number in range(count)]


def test_cost_follows_the_prices_and_stops_a_run_until_it_is_raised(api, world, order):
    run = api.run(*(turn(each, tokens=996) for each in emails(order, 3)), agent="priced")

    assert (state(run), run["usage"]["cost"]) == (("needs_attention", "cost_limit"), 2)
    assert len(world.model_requests(order)) == 2
    assert state(api.resume(run, limits={"cost": 5})) == COMPLETED
    assert world.actions(order) == ["email"] * 3


@only_embedded
def test_a_provider_that_reports_no_usage_is_not_free(api, order):
    run = api.run(turn(emails(order, 1), saying="word " * 2000, tokens=None), agent="priced")

    assert state(run) == ("needs_attention", "cost_limit")
    assert run["usage"]["tokens"] > 2000


@only_embedded
def test_a_reply_over_the_call_limit_waits_whole_for_a_resume(api, world, order):
    run = api.run(emails(order, 3), agent="few_calls")

    assert (state(run), world.actions(order)) == (("needs_attention", "call_limit"), [])
    assert state(api.resume(run, limits={"calls": 3})) == COMPLETED
    assert world.actions(order) == ["email"] * 3


def test_a_principals_budget_holds_their_next_run_and_a_resume_frees_only_that_one(api, world, order):
    api.run(turn("Hello.", tokens=1000), who="thrifty")
    first, second = (api.run("Hello.", who="thrifty") for _ in range(2))

    assert state(first) == state(second) == OVER_BUDGET
    assert "principal's budget for tokens" in first["detail"]
    assert len(world.model_requests(order)) == 1
    assert state(api.run("Hello.")) == state(api.resume(first)) == COMPLETED
    assert state(api.read(second)) == state(api.run("Hello.", who="thrifty")) == OVER_BUDGET


@only_embedded
def test_an_agents_budget_is_shared_by_its_requesters_within_a_tenant(api, world, order):
    api.run(emails(order, 2), agent="rationed")

    assert state(api.run(emails(order, 2), agent="rationed", who="narrow")) == OVER_BUDGET
    assert world.actions(order) == ["email"] * 2
    assert state(api.run(emails(order, 3), agent="rationed", who="rival")) == COMPLETED


@only_embedded
def test_a_tenants_budget_covers_all_its_principals_and_agents(api):
    api.run(turn("Hello.", tokens=996), agent="priced", who="founder")

    assert state(api.run("Hello.", who="cofounder")) == OVER_BUDGET
    assert state(api.run("Hello.", agent="priced")) == COMPLETED


def test_racing_runs_do_not_overshoot_a_budget_of_rounds(api, world, order):
    api.settle(api.race(20, turn("Hello.", delay_seconds=0.05), agent="popular"), {COMPLETED: 5, OVER_BUDGET: 15})

    assert len(world.model_requests(order)) == 5


@only_embedded
def test_a_budget_has_room_again_once_its_window_has_passed(api):
    eventually(lambda: state(api.run("Hello.", agent="bursty")), OVER_BUDGET.__eq__)

    assert eventually(lambda: state(api.run("Hello.", agent="bursty")), COMPLETED.__eq__)


def test_usage_adds_up_what_the_caller_may_see(api, order):
    def usage(who, **query):
        totals = api.items(who, "/v1/usage", **query)
        return {each["name"]: (each["runs"], each["usage"]["calls"], each["usage"]["tokens"]) for each in totals}

    api.run(turn("Hello.", tokens=496), agent="priced", who="accountant")
    api.run(turn("Hello.", tokens=246), agent="priced", who="trainee")
    api.run(emails(order, 2), agent="clerk", who="trainee")

    assert usage("accountant") == {"clerk": (1, 2, 40), "priced": (2, 0, 742)}
    assert usage("accountant", by="principal") == {"accountant": (1, 0, 496), "trainee": (2, 2, 286)}
    assert usage("trainee", by="tenant", since="1h") == {"books": (2, 2, 286)}
    assert eventually(lambda: usage("accountant", since="50ms") == {})
    [total] = api.items("accountant", "/v1/usage", by="tenant")
    assert total["usage"]["cost"] == 0.75


@only_embedded
@pytest.mark.parametrize("query", [{"by": "tool"}, {"since": "yesterday"}, {"since": "-1"}, {"since": "1e30"}])
def test_a_bad_usage_query_is_refused_by_name(api, query):
    assert next(iter(query)) in problem(api.ask("ops", "GET", "/v1/usage", params=query), 422)


@only_embedded
def test_usage_may_reach_back_years(api):
    api.run("Hello.", who="rival")

    assert api.items("rival", "/v1/usage", since="365d") == api.items("rival", "/v1/usage", since="3650d") != []
