"""Whole runs against providers that think, sign, fail and truncate."""

import pytest

from tests.e2e.api import body, eventually, paid, state
from tests.providers.server import DONE, chunk, error, streamed, tool_call, whole

THOUGHT = {"reasoning_content": "Mail ann@example.com\u2028\u0000 😀", "reasoning_details": [{"signature": "c2ln+/=="}]}
SIGNED = {"extra_content": {"google": {"thought_signature": "AVSo+/=="}}}
STAND_IN = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def replies_in(asked):
    return [message for message in asked.body["messages"] if message["role"] == "assistant"]


def order_of_models(models, order):
    return [each.model for each in models.asked(order)]


@pytest.mark.parametrize("stream", [False, True])
def test_reasoning_and_signatures_return_unchanged_after_a_restart_an_edit_and_an_approval(
    platform, api, start, models, world, order, stream
):
    def pay(amount):
        call = tool_call("pay", {"order_id": order, "amount": amount}, **SIGNED)
        pieces = chunk(**THOUGHT), chunk("stop", tool_calls=[call]), DONE
        return streamed(*pieces) if stream else whole(**THOUGHT, tool_calls=[call])

    run = start(pay(50), pay(5), whole("Paid."), stream=stream)
    api.pending(run)
    platform.kill("planner")
    platform.start("planner")
    api.edit(run, amount=40)
    eventually(lambda: paid(world, order))
    api.approve(run)

    assert (api.finish(run)["output"], paid(world, order)) == ("Paid.", [40, 5])
    first, second = replies_in(models.asked(order)[-1])
    for reply in (first, second):
        assert reply.items() >= THOUGHT.items()
        assert reply["tool_calls"][0].items() >= SIGNED.items()


def test_a_fallback_takes_over_for_good_with_a_history_that_it_accepts_at_its_own_prices(
    platform, api, start, models, world, order
):
    look, pay = tool_call("look", {"order_id": order}), tool_call("pay", {"order_id": order, "amount": 5}, **SIGNED)
    answers = whole(**THOUGHT, tool_calls=[look]), error(503), error(503), whole(tool_calls=[pay]), whole("Paid.")
    run = start(*answers, agent="backed")
    api.pending(run)
    platform.kill("planner")
    platform.start("planner")
    api.approve(run)
    run = api.finish(run)

    assert (run["output"], world.actions(order)) == ("Paid.", ["look", "pay"])
    assert order_of_models(models, order) == ["first"] * 3 + ["second"] * 2
    last = models.asked(order)[-1]
    assert (last.body["model"], last.headers["X-Team-Key"]) == ("signer", "second-secret")
    foreign, own = replies_in(last)
    assert foreign.keys() == own.keys() == {"role", "content", "tool_calls"}
    assert [each["tool_calls"][0]["extra_content"] for each in (foreign, own)] == [STAND_IN, SIGNED["extra_content"]]
    assert run["usage"]["cost"] == pytest.approx(0.11 + 2 * 0.002)
    assert [(each["model"], each["to"]) for each in api.records(run, "model.fell_back")] == [("first", "second")]
    assert [each["model"] for each in api.records(run, "model.replied", 3)] == ["first", "second", "second"]


def test_once_every_model_has_failed_a_resume_starts_with_the_runs_own(api, start, models, order):
    signed = whole(tool_calls=[tool_call("look", {"order_id": order}, **SIGNED)])
    run = api.finish(start(error(401), signed, error(500), error(404), whole("Back."), agent="backed"))

    assert state(run) == ("needs_attention", "model_unavailable")
    amount = models.asked(order)[-1].body["tools"][1]["function"]["parameters"]["properties"]["amount"]
    assert (amount["type"], amount["description"]) == ("number", "(maximum: 500)")
    body(api.steer(run, "resume"), 202)
    assert api.finish(run)["output"] == "Back."
    assert order_of_models(models, order) == ["first", "second", "second", "third", "first"]
    [reply] = replies_in(models.asked(order)[-1])
    assert (reply["reasoning_content"], reply["tool_calls"][0].keys()) == ("", {"id", "type", "function"})


def test_a_long_retry_after_is_not_waited_for_while_there_is_a_fallback(api, start, models, order):
    assert (
        api.finish(start(error(429, headers={"Retry-After": "600"}), whole("Hi."), agent="backed"))["output"] == "Hi."
    )
    assert order_of_models(models, order) == ["first", "second"]


def test_a_filtered_reply_is_not_sought_from_a_fallback(api, start, models, order):
    run = api.finish(start(streamed(chunk("content_filter"), DONE), agent="backed"))

    assert (state(run), order_of_models(models, order)) == (("failed", "reply_unusable"), ["first"])


def test_an_open_breaker_sends_runs_straight_to_the_fallback(api, start, models, order):
    assert api.finish(start(error(503), whole("One."), agent="fragile"))["output"] == "One."
    assert api.finish(start(whole("Two."), agent="fragile"))["output"] == "Two."
    assert order_of_models(models, order) == ["fragile", "default", "default"]


def test_an_empty_account_is_not_retried_and_the_run_can_be_resumed(api, start, models, order):
    run = api.finish(start(error(429, type="insufficient_quota"), whole("Hi.")))

    assert (state(run), len(models.asked(order))) == (("needs_attention", "model_unavailable"), 1)
    assert "balance" in run["detail"]
    body(api.steer(run, "resume"), 202)
    assert api.finish(run)["output"] == "Hi."


def test_a_truncated_prompt_is_on_the_timeline_with_its_remedy(api, start):
    run = api.finish(start(whole("What?", tokens=(4096, 3)), task="many words " * 6000))

    [record] = api.records(run, "model.truncated")
    assert all(word in record["detail"] for word in ("4,096", "OLLAMA_CONTEXT_LENGTH", "window"))
