"""Real replies of fourteen providers, from CHECKREIN_TEST_DATA. The expected values are model-labelled."""

import json
import os
import random
import re
from itertools import pairwise
from pathlib import Path

import pytest

from checkrein.protocols.sse import Frames
from checkrein_planner.messages import Failure
from tests.providers.asking import Network, ask, stream_of

PARIS = {"city": "Paris"}
WEATHER = ("weather", {"latitude": "52.5200", "longitude": "13.4050"})
LANGUAGE = ("best_language_to_learn", {})
CAPITAL = "The capital of France is **Paris**."

# By line of the file: the text and the calls.
REPLIES = {
    0: ["Paris."],
    1: ["", ("delete_file", {"path": ".env"}), ("create_file", {"path": "test.txt"})],
    2: ["", ("get_weather", {"city": "Mexico City"})],
    3: ["", ("get_country", {}), ("get_product_name", {})],
    6: ["", *[("dice_roll", {})] * 3],
    7: ["", WEATHER],
    8: ['{ "city": "Paris", "country": "France" }'],
    10: ["Let me get your name and roll the die!", ("get_player_name", {}), ("roll_dice", {})],
    11: ["", LANGUAGE],
    13: ["", ("get_weather", PARIS), ("final_result", {**PARIS, "summary": "Current weather in Paris"})],
    14: ["4"],
    15: ["", ("get_something_by_name", {"name": "example"})],
    19: ["", ("get_image", {})],
    20: ["4"],
    21: ["", WEATHER],
    22: ["144"],
    24: ["I'll search for education content for you.", ("find_education_content", {})],
    25: ["", ("reasoning_weather", {"city": "Berlin"})],
    26: ["", LANGUAGE],
    29: ["", ("get_current_time", {})],
    30: ["The current time is Noon."],
    31: ["", ("final_result", {**PARIS, "country": "France"})],
    32: [CAPITAL],
    33: ["", ("get_weather", PARIS), ("final_result", {**PARIS, "summary": "Weather in Paris"})],
    35: ["", ("get_weather", PARIS)],
    36: ["1, 2, 3, 4, 5"],
    37: ["", WEATHER],
    38: ["\n\n1, 2, 3."],
    39: [CAPITAL],
    40: ["", LANGUAGE],
    42: ["", ("get_weather", {"city": "Mexico City"})],
    43: ["4"],
}
FAILURES = {
    4: ("model_refused", "does not support 'developer'"),
    5: ("model_refused", "does not exist"),
    9: ("context_overflow", "prompt too long"),
    12: ("context_overflow", "maximum context length"),
    16: ("model_unavailable", "did not call a tool"),
    17: ("model_unavailable", "did not match schema"),
    18: ("model_refused", "does not exist"),
    23: ("model_refused", "Invalid API Key"),
    27: ("reply_unusable", "length"),
    28: ("model_unavailable", "429"),
    34: ("reply_unusable", "length"),
    41: ("model_unavailable", "exceeded rate limit"),
}
STREAMS = (2, 3, 7, 11, 15, 16, 21, 22, 26, 27, 36, 38, 40, 43)


@pytest.fixture(scope="module")
def recorded():
    path = Path(os.environ.get("CHECKREIN_TEST_DATA", "")) / "chat-completions/responses.jsonl"
    if not path.is_file():
        pytest.skip("set CHECKREIN_TEST_DATA to a folder that holds chat-completions/")
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert sorted(REPLIES | FAILURES) == list(range(len(lines))) == list(range(44))
    assert tuple(number for number, line in enumerate(lines) if "event-stream" in line["content_type"]) == STREAMS
    return lines


def replay(line, **settings):
    return ask(Network([line["body"].encode()], line["status"], line["content_type"].split(";")[0]), **settings)


def gist(answered):
    return answered.outcome, answered.prompt_tokens, answered.completion_tokens


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("number", range(44))
def test_a_reply_gives_its_calls_text_usage_or_error(recorded, number, stream):
    line = recorded[number]
    outcome, *tokens = gist(replay(line, stream=stream))

    if number in FAILURES:
        assert outcome.reason == FAILURES[number][0]
        assert FAILURES[number][1] in outcome.detail
    else:
        calls = [(call.tool, json.loads(call.arguments)) for call in outcome.calls]
        assert [outcome.content, *calls] == REPLIES[number]
    stated = [re.findall(rf'"{kind}_tokens": ?(\d+)', line["body"]) for kind in ("prompt", "completion")]
    if all(stated):
        assert tokens == [int(each[-1]) for each in stated]
    else:
        assert all(tokens) == (line["status"] == 200)


@pytest.mark.parametrize("number", STREAMS)
def test_a_stream_gives_the_same_wherever_it_is_cut(recorded, number):
    body, dice = recorded[number]["body"].encode(), random.Random(number)
    expected = gist(stream_of(body))
    for cuts in (range(1, len(body)), *(sorted(dice.sample(range(1, len(body)), count)) for count in (1, 5, 50))):
        assert gist(stream_of(*(body[start:end] for start, end in pairwise([0, *cuts, len(body)])))) == expected
    for cut in range(min(len(body), 800)):
        frames = Frames()
        assert frames.feed(body[:cut]) + frames.feed(body[cut:800]) == Frames().feed(body[:800])


@pytest.mark.parametrize("number", STREAMS)
def test_a_stream_that_breaks_before_its_end_gives_no_reply(recorded, number):
    body = recorded[number]["body"].encode().rstrip()
    for end in random.Random(number).sample(range(1, len(body)), 10):
        assert isinstance(stream_of(body[:end], ends_well=False).outcome, Failure)


@pytest.mark.parametrize("number", sorted(REPLIES.keys() - STREAMS))
def test_all_that_a_provider_adds_to_a_reply_is_kept(recorded, number):
    sent = json.loads(recorded[number]["body"])["choices"][0]["message"]
    kept = json.loads(replay(recorded[number]).outcome.message)

    for message in (sent, kept):
        message["tool_calls"] = [
            {**call, "id": 0, "type": 0, "function": 0} for call in message.get("tool_calls") or ()
        ]
    assert kept == sent


def test_geminis_thinking_is_paid_for(recorded):
    assert replay(recorded[29], provider="gemini").spent.tokens == 109
