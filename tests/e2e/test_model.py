"""A model that is slow, down, wasteful or wrong never leaves a run without a state that says so."""

import time

import pytest

from tests.e2e.api import body, effects, problem, state
from tests.world import HANG_UP, Reply, call, turn


def emails(order, count):
    return [call("email", order_id=order, note=str(number)) for number in range(count)]


def notes(world, order):
    return [each.arguments["note"] for each in world.received(order)]


def test_usage_adds_up_over_the_run(api, order):
    usage = api.run(turn(emails(order, 2), tokens=100), turn("Sent.", tokens=30))["usage"]

    assert (usage["rounds"], usage["calls"], usage["tokens"]) == (2, 2, 130)


def test_the_round_limit_stops_a_run_and_each_resume_grants_it_again(api, world, order):
    run = api.run(*emails(order, 5), agent="few_rounds")

    for rounds in (2, 4):
        assert state(run) == ("needs_attention", "round_limit")
        assert len(world.model_requests(order)) == rounds
        body(api.steer(run, "resume"), 202)
        run = api.finish(run)
    assert run["status"] == "completed"
    assert notes(world, order) == ["0", "1", "2", "3", "4"]


def test_the_token_limit_stops_a_run_until_it_is_raised(api, world, order):
    run = api.run(*(turn(each, tokens=6000) for each in emails(order, 5)), agent="few_tokens")

    assert state(run) == ("needs_attention", "token_limit")
    assert len(world.model_requests(order)) == 2
    body(api.steer(run, "resume", limits={"tokens": 100_000}), 202)
    assert api.finish(run)["status"] == "completed"
    assert notes(world, order) == ["0", "1", "2", "3", "4"]


def test_the_time_limit_stops_a_run_until_it_is_raised(api, world, order):
    run = api.run(*(turn(each, delay_seconds=1.05) for each in emails(order, 2)), agent="little_time")

    assert state(run) == ("needs_attention", "time_limit")
    body(api.steer(run, "resume", limits={"time": "1m"}), 202)
    assert api.finish(run)["status"] == "completed"
    assert notes(world, order) == ["0", "1"]


def test_waiting_for_a_person_does_not_count_against_the_time_limit(api, order):
    run = api.start(call("refund", order_id=order), agent="some_time")
    api.pending(run)
    time.sleep(6.1)
    api.approve(run)

    assert api.finish(run)["status"] == "completed"


def test_a_finished_run_cannot_be_resumed(api):
    problem(api.steer(api.run("Hello."), "resume"), 409)


@pytest.mark.parametrize("fault", [Reply(500), Reply(429), HANG_UP], ids=["500", "429", "hang-up"])
def test_a_passing_model_failure_is_retried(api, world, order, fault):
    world.plan(order, "model", fault)

    assert api.run("Hello.")["output"] == "Hello."
    assert len(world.model_requests(order)) == 2


def test_a_model_that_stays_down_leaves_a_run_that_can_be_resumed(api, world, order):
    world.plan(order, "model", Reply(), *[Reply(503)] * 3)
    run = api.run(call("email", order_id=order))

    assert state(run) == ("needs_attention", "model_unavailable")
    assert len(world.model_requests(order)) == 1 + 3
    body(api.steer(run, "resume"), 202)
    assert api.finish(run)["status"] == "completed"
    assert world.actions(order) == ["email"]


def test_an_unreachable_model_gives_a_one_line_cause(api):
    run = api.run("Hello.", agent="offline")

    assert state(run) == ("needs_attention", "model_unavailable")
    [cause] = run["detail"].splitlines()
    assert "connect" in cause.lower()


def test_a_refusal_by_the_model_server_fails_the_run_without_a_retry(api, world, order):
    world.plan(order, "model", Reply(401))
    run = api.run("Hello.")

    assert state(run) == ("failed", "model_refused")
    assert "401" in run["detail"]
    assert len(world.model_requests(order)) == 1


def test_no_call_of_a_cut_off_reply_runs(api, world, order):
    run = api.run(turn(call("email", order_id=order), finish_reason="length"))

    assert (state(run), effects(run)) == (("failed", "reply_unusable"), [])
    assert world.actions(order) == []


@pytest.mark.parametrize(("agent", "authorization"), [("support", None), ("keyed", "Bearer model-secret")])
def test_the_model_gets_an_authorization_header_only_if_it_has_a_key(api, world, order, agent, authorization):
    api.run("Hello.", agent=agent)

    assert [each.headers.get("Authorization") for each in world.model_requests(order)] == [authorization]
