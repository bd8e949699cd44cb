"""Streams and errors in the shapes that servers are known to give them."""

import json
import random
from email.utils import formatdate
from itertools import pairwise

import pytest

from checkrein.protocols.sse import Frames
from tests.providers.asking import Network, ask, stream_of
from tests.providers.server import DONE, chunk


def fragment(name=None, arguments="", **more):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **more}])


def calls(answered):
    return [(call.tool, call.arguments) for call in answered.outcome.calls]


def refused(status, body, headers=None, **settings):
    return ask(Network([json.dumps(body).encode()], status, headers=headers), **settings).outcome


@pytest.mark.parametrize(
    "labels",
    [
        ({"index": 0, "id": "a"}, {"index": 0}, {"index": 1, "id": "b"}),
        ({"index": 0, "id": "a"}, {"index": 0, "id": ""}, {"index": 0, "id": "b"}),
        ({"index": 0, "id": "a"}, {"index": 0, "id": "a"}, {"index": 1, "id": "a"}),
        ({"id": "a"}, {}, {"id": "b"}),
        ({"id": ""}, {"id": ""}, {"id": ""}),
    ],
    ids=["by index", "index always 0", "one id for all", "no index", "neither"],
)
def test_two_calls_are_told_apart_however_the_server_labels_them(labels):
    first, rest, second = labels
    pieces = fragment("pay", '{"n":', **first), fragment(None, "1}", **rest), fragment("pay", '{"n":2}', **second)

    assert calls(stream_of(*pieces, chunk("stop"))) == [("pay", '{"n":1}'), ("pay", '{"n":2}')]


@pytest.mark.parametrize("seed", range(30))
def test_any_reply_survives_any_fragments_line_ends_and_cuts(seed):
    dice = random.Random(seed)

    def pieces(whole):
        cuts = sorted(dice.sample(range(1, len(whole)), min(len(whole) - 1, dice.randrange(30))))
        return [whole[start:end] for start, end in pairwise([0, *cuts, len(whole)])]

    def words():
        return "".join(dice.choices('ab 退款😀\u2028\n\r"\\:', k=dice.randint(2, 40)))

    text, thought, arguments = words(), words(), [json.dumps({"note": words()}, ensure_ascii=False) for _ in range(3)]
    deltas = [{"reasoning_content": each} for each in pieces(thought)] + [{"content": each} for each in pieces(text)]
    deltas += [{"tool_calls": [{"index": n, "id": f"id{n}", "function": {"name": f"t{n}"}}]} for n in range(3)]
    waiting = [pieces(each) for each in arguments]
    for n in dice.sample([call for call in range(3) for _ in waiting[call]], sum(map(len, waiting))):
        deltas.append({"tool_calls": [{"index": n, "function": {"arguments": waiting[n].pop(0)}}]})
    end = dice.choice(["\n", "\r\n", "\r"])
    events = [json.dumps({"choices": [{"delta": delta}]}, ensure_ascii=False) for delta in deltas]
    body = "\ufeff" + "".join(f"data:{each}{end}{end}: busy{end}" for each in (*events, "[DONE]"))

    answered = stream_of(*pieces(body.encode()))

    assert (answered.outcome.content, json.loads(answered.outcome.message)["reasoning_content"]) == (text, thought)
    assert calls(answered) == [(f"t{n}", arguments[n]) for n in range(3)]


def test_a_line_end_that_is_cut_in_two_is_one():
    frames = Frames()

    assert [frame.data for piece in (b"data: a\r", b"\ndata: b\r", b"\n\r") for frame in frames.feed(piece)] == ["a\nb"]


def test_streamed_signatures_and_reasoning_blocks_are_put_together():
    signed = {"google": {"thought_signature": "c2ln"}}
    blocks = [
        {"type": "reasoning.text", "index": 0, **part} for part in ({"text": "a"}, {"text": "a"}, {"signature": "S"})
    ]
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": each} for each in "XY"]
    pieces = [chunk(reasoning_details=[each]) for each in blocks + sealed]
    pieces += [fragment("pay", "{", index=0, extra_content=signed), fragment("pay", "}", index=0, extra_content=signed)]

    message = json.loads(stream_of(*pieces, DONE).outcome.message)

    assert message["reasoning_details"] == [{**blocks[0], "text": "aa", "signature": "S"}, *sealed]
    assert [(call["function"]["name"], call["extra_content"]) for call in message["tool_calls"]] == [("pay", signed)]


def test_a_character_whose_surrogates_come_apart_is_whole_again():
    assert stream_of(chunk(content="\ud83d"), chunk(content="\ude00"), DONE).outcome.content == "😀"


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ([], "model_unavailable"),
        ([b"data: {broken\n\n", DONE], "model_unavailable"),
        ([b'data: {"choices": [{"delta": {"content": 7}}]}\n\n', DONE], "model_unavailable"),
        ([b'data: {"error": {"message": "overloaded"}}\n\n', DONE], "model_unavailable"),
        ([b"event: error\ndata: gone\n\n"], "model_unavailable"),
        ([chunk("insufficient_system_resource"), DONE], "model_unavailable"),
        ([chunk("length"), chunk("stop"), DONE], "reply_unusable"),
        ([chunk("content_filter"), DONE], "reply_unusable"),
        ([chunk("content_filter: PROHIBITED_CONTENT"), chunk("stop"), DONE], "reply_unusable"),
        ([chunk("sensitive"), DONE], "reply_unusable"),
        ([chunk("model_context_window_exceeded"), DONE], "reply_unusable"),
        ([chunk("network_error"), DONE], "model_unavailable"),
    ],
)
def test_a_whole_call_in_a_stream_that_ends_badly_is_not_proposed(ending, reason):
    answered = stream_of(fragment("pay", "{}", index=0), *ending)

    assert answered.outcome.reason == reason
    assert answered.spent.tokens > 0


@pytest.mark.parametrize(
    ("status", "error", "settings", "expected"),
    [
        (429, {"code": "rate_limit_exceeded"}, {}, ("model_unavailable", True)),
        (429, {"type": "insufficient_quota"}, {}, ("model_unavailable", False)),
        (429, {"code": "insufficient_quota"}, {"provider": "qwen"}, ("model_unavailable", True)),
        (429, {"message": "tokens per minute exceed the context window"}, {}, ("model_unavailable", True)),
        (402, {"message": "Insufficient Balance"}, {}, ("model_unavailable", False)),
        (529, {"type": "overloaded_error"}, {}, ("model_unavailable", True)),
        (200, {"code": 502, "message": "upstream"}, {}, ("model_unavailable", True)),
        (200, {"code": 401, "message": "no key"}, {}, ("model_refused", True)),
        (400, {"type": "exceed_context_size_error", "code": None}, {}, ("context_overflow", True)),
        (400, {"code": "context_length_exceeded"}, {}, ("context_overflow", True)),
    ],
)
def test_errors_that_pass_are_told_from_those_that_do_not(status, error, settings, expected):
    failure = refused(status, {"error": error}, **settings)

    assert (failure.reason, failure.passing) == expected


def test_an_error_is_quoted_out_of_its_array_and_without_credentials():
    said = [{"error": {"code": 400, "message": "bad: the-key, team-secret"}}]

    failure = refused(400, said, api_key="the-key")
    assert failure.detail == "The model's server answered 400: bad: ***, team-secret."
    network = Network([json.dumps(said).encode()], 400)
    assert "team-secret" not in ask(network, headers={"Authorization": "Token team-secret"}).outcome.detail


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": formatdate(1020, usegmt=True), "date": formatdate(1000, usegmt=True)}, 20),
        ({"retry-after": formatdate(1000, usegmt=True)}, 0),
        ({"retry-after": "Fri, 31 Dec 9999 23:59:59 GMT"}, 3600),
        ({"retry-after": "soon"}, 0),
        ({"retry-after": "-1"}, 0),
    ],
)
def test_retry_after_is_read_in_each_of_its_forms(headers, seconds):
    assert refused(429, {}, headers).retry_after_seconds == seconds


@pytest.mark.parametrize(
    ("status", "answer"),
    [
        (200, {"choices": [{"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL", "message": {}}]}),
        (400, {"error": {"type": "invalid_request_error", "code": "tool_use_failed", "message": "Failed to call"}}),
    ],
)
def test_a_call_that_the_server_could_not_parse_is_asked_for_again(status, answer):
    outcome = ask(Network([json.dumps(answer).encode()], status)).outcome

    assert (outcome.reason, outcome.passing) == ("model_unavailable", True)
