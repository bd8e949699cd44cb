"""Each ability with a real model. What it chooses is shown with `-s`; what the platform promises is asserted."""

import json
from pathlib import Path

import pytest

from checkrein import Client
from checkrein_cli.output.timeline import is_news, timeline_line
from deploy.local import Platform
from tests.world import Reply

pytestmark = pytest.mark.timeout(1800)

LONG_ORDER = Reply(body=json.dumps({"history": "Packed and checked. " * 35, "carrier": "Hermes"}).encode())


@pytest.fixture(scope="module")
def shop(live_model, world, tmp_path_factory):
    variables = live_model.env | {"WORLD_URL": world.url}
    config, folder = Path(__file__).with_name("agents.yaml"), tmp_path_factory.mktemp("agents")
    with Platform(config, folder, variables) as platform, Client(platform.url, "token-of-shop") as client:
        yield client


def settle(shop, run):
    """Wait until the run needs someone or has ended, and return it with the types of its records."""
    run = shop.wait(run.id, until=None)
    records = [each for id in (run.id, *run.children) for each in shop.iter_timeline(id)]
    print("", *(timeline_line(each) for each in sorted(records, key=lambda each: each.time) if is_news(each)), sep="\n")
    assert run.reason not in ("model_refused", "model_unavailable", "context_overflow"), run.detail
    return run, [each.type for each in records]


def test_a_plan_comes_before_any_effect(shop, world):
    run, types = settle(shop, shop.start("planner", "Look up order P1, then send its receipt."))

    assert "plan.made" in types or not world.actions("P1")
    assert len(world.received("P1", "email")) == sum(each.outcome == "done" for each in run.effects) <= 1


def test_a_sub_agent_does_the_work(shop):
    run, _ = settle(shop, shop.start("boss", "Ask the clerk to look up order S1."))

    assert run.children, "the model did not delegate, so nothing was put to the test"
    assert run.usage.tokens > sum(shop.get_run(child).usage.tokens for child in run.children) > 0


def test_a_question_is_answered(shop):
    run, _ = settle(shop, shop.start("curious", "Ask me which order I mean."))
    assert run.question, "the model asked nothing, so nothing was put to the test"

    assert "run.answered" in settle(shop, shop.answer(run.id, "Order Q1."))[1]


def test_a_conversation_goes_on(shop):
    first, _ = settle(shop, shop.start("clerk", "Look up order C17."))
    second, _ = settle(shop, shop.start("clerk", "Which order was that?", continues=first.id))

    assert "C17" in str(list(shop.iter_timeline(second.id))[1:])


def test_a_note_outlasts_its_run(shop):
    settle(shop, shop.start("keeper", "Save to memory that I prefer parcels from Hermes."))
    assert any("Hermes" in note.text for note in shop.iter_memories())

    settle(shop, shop.start("keeper", "Search your memory for which parcels I prefer."))


def test_a_routed_tool_is_used(shop, world):
    settle(shop, shop.start("routed", "Email the receipt for order R1."))

    assert world.actions("R1") == ["email"]


def test_a_long_result_can_be_read_on(shop, world):
    world.plan("L1", "get_order", LONG_ORDER)

    assert (
        "prompt.tools_changed"
        in settle(
            shop, shop.start("pager", "Who is the carrier of order L1? If its result is truncated, use read_result.")
        )[1]
    )


def test_the_model_writes_summaries(shop, world):
    world.plan("M1", "get_order", LONG_ORDER)
    first, types = settle(shop, shop.start("summariser", "Look up order M1."))
    types += settle(shop, shop.start("summariser", "Thanks.", continues=first.id))[1]

    assert {"result.summarised", "prompt.compacted"} <= set(types)


def test_an_answer_fits_its_schema_or_the_run_fails(shop):
    run, _ = settle(shop, shop.start("exact", "Is this ticket urgent? 'My parcel is on fire.'"))

    assert run.reason == "output_invalid" or isinstance(json.loads(run.output)["urgent"], bool)
