import itertools
import json

import pytest

from tests.agents.seen import assert_record_shows_all, messages, offered
from tests.e2e.api import body, codes, eventually, only_embedded, state
from tests.world import HOLD, Reply, call, script

ROUNDS = 12
WINDOW_BYTES = 4000 * 4


def answer_with(value):
    return Reply(body=json.dumps(value).encode())


def long_task(world, order):
    """Each round writes, and gets a result of which only a few fit the window."""
    world.plan(order, "email", *ROUNDS * [answer_with({"text": "word " * 200})])
    return [call("email", order_id=order, note=str(number)) for number in range(ROUNDS)]


def written(world, order):
    return [int(each.arguments["note"]) for each in world.received(order)]


def test_the_model_pages_through_a_long_result_and_sees_only_what_was_selected(api, world, order):
    lines = [f'第{number}行 "quoted"' for number in range(3000)]
    world.plan(order, "get_lines", answer_with({"lines": lines, "secret": "hidden"}))
    world.improvise(order, lambda told: _read_on(told) if told else call("get_lines", order_id=order))
    run = api.run()

    first, *pages = (each["result"] for each in world.told(order))
    assert json.loads(first["start"] + "".join(page["text"] for page in pages)) == {"lines": lines}
    assert (run["status"], world.actions(order)) == ("completed", ["get_lines"])
    assert_record_shows_all(api, world, run, order)
    assert offered(world, order)[1] == [*offered(world, order)[0], "read_result"]

    api.run(call("read_result", id=first["id"], next_offset=0), key=f"{order}-other")
    assert codes(world.told(f"{order}-other")) == ["not_found"]


def _read_on(told):
    offset = told[-1]["result"]["next_offset"]
    return call("read_result", id=told[0]["result"]["id"], next_offset=offset) if offset else "Read."


def test_a_long_result_is_summarised_where_that_is_asked_for(api, world, order):
    world.plan(order, "get_order", answer_with({"text": "word " * 5000}))
    run = api.run(call("get_order", order_id=order), agent="summariser")

    [told] = world.told(order)
    assert (told["result"]["summary"], told["result"]["next_offset"]) == ("A summary.", 0)
    assert (run["usage"]["rounds"], run["usage"]["tokens"]) == (2, 60)
    assert_record_shows_all(api, world, run, order)


def test_a_result_that_cannot_be_summarised_is_shown_cut(api, world, order):
    world.plan(order, "get_order", answer_with({"text": "word " * 5000}))
    world.plan(order, "summary", Reply(400))

    assert api.run(call("get_order", order_id=order), agent="summariser")["status"] == "completed"
    assert world.told(order)[0]["result"]["start"].startswith('{"text":"word word')


def test_old_rounds_are_compacted_and_the_record_shows_what_the_model_saw(api, world, order):
    turns = long_task(world, order)
    run = api.run(*turns, agent="cramped")
    requests = [each.arguments for each in world.model_requests(order)]

    assert (run["status"], written(world, order)) == ("completed", list(range(ROUNDS)))
    for request in requests:
        assert len(json.dumps(request, separators=",:")) < WINDOW_BYTES
        assert request["messages"][0]["content"] == "Go on."
        assert request["messages"][1]["content"].startswith(script(*turns, key=order))
    assert "You called email" in messages(world, order)[1]["content"]
    pairs = itertools.pairwise(requests)
    changes = sum(after["messages"][: len(before["messages"])] != before["messages"] for before, after in pairs)
    api.recorded(run, "run.completed")
    assert 0 < changes == len(api.records(run, "prompt.compacted")) <= ROUNDS // 3
    assert_record_shows_all(api, world, run, order)


def test_a_crash_in_the_middle_of_a_compaction_repeats_no_effect(api, platform, world, order):
    world.plan(order, "summary", HOLD)
    run = api.start(*long_task(world, order), agent="summariser")
    eventually(lambda: world.peak(order, "summary"))
    platform.kill("planner")
    platform.start("planner")

    assert (api.finish(run)["status"], written(world, order)) == ("completed", list(range(ROUNDS)))
    assert messages(world, order)[1]["content"].endswith("A summary.")


@only_embedded
def test_a_prompt_that_the_server_finds_too_long_is_compacted_and_sent_again(api, world, order):
    too_long = Reply(400, json.dumps({"error": {"code": "context_length_exceeded", "message": "Too long."}}).encode())
    world.plan(order, "model", *8 * [Reply()], too_long)
    run = api.run(*long_task(world, order))

    assert (run["status"], written(world, order)) == ("completed", list(range(ROUNDS)))
    assert len(messages(world, order, 9)) < len(messages(world, order, 8))


@only_embedded
def test_an_input_that_cannot_fit_fails_and_is_never_sent(api, world, order):
    run = api.run("word " * 4000, agent="cramped")

    assert (state(run), world.model_requests(order)) == (("failed", "context_overflow"), [])
    assert "window" in run["detail"]


@pytest.mark.parametrize(("who", "found"), [("shop", []), ("branch", ["reprice"])])
def test_routing_offers_the_best_tool_and_finds_others_within_the_requesters_roles(api, world, order, who, found):
    world.improvise(order, lambda told: "Done." if told else call("search_tools", query="price of product"))
    request = {"agent": "routed", "input": f"{script(key=order)} Please debit the card"}
    api.finish(body(api.ask(who, "POST", "/v1/runs", json=request), 202))

    assert offered(world, order) == [["search_tools", "charge"], ["search_tools", "charge", *found]]
    assert [each["name"] for each in world.told(order)[0]["result"]] == found


def test_an_answer_is_repaired_until_it_fits_its_schema(api, world, order):
    run = api.run("It is 5.", '{"total": "5"}', '```json\n{"total": 9007199254740993}\n```', agent="exact")

    assert (run["status"], run["output"]) == ("completed", '{"total":9007199254740993}')
    assert 'total: "5" is not of type "integer"' in messages(world, order)[-1]["content"]
    assert_record_shows_all(api, world, run, order)


def test_an_answer_that_never_fits_is_never_completed(api, world, order):
    run = api.run(*5 * ["{}"], agent="exact")

    assert (state(run), run["output"]) == (("failed", "output_invalid"), None)
    assert len(world.model_requests(order)) == 3
