import json
from pathlib import Path

import pytest

from checkrein_eval.models import Answer, LiveModel, completion
from tests.evaluation.refunds import refund
from tests.world import Reply


@pytest.fixture
def replay(evaluate, checkrein, monkeypatch, order):
    assert evaluate(refund(key=order), options=["--record"]).code == 0
    monkeypatch.delenv("LLM_BASE_URL")
    return lambda *options: checkrein("eval", "golden.yaml", "--replay", *options)


def test_a_replay_needs_no_model_and_no_variable(replay, world, order):
    assert replay().code == 0
    assert len(world.model_requests(order)) == 3


def test_a_recording_is_neither_written_nor_read_unasked(evaluate, world, order):
    evaluate(refund(key=order))
    assert not Path("golden.recording.json").exists()

    evaluate(options=["--record"])
    evaluate()
    assert len(world.model_requests(order)) == 9


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("checkrein.yaml", "Refund an amount", "Pay out some", "the description of refund_order has changed from `Ref"),
        ("checkrein.yaml", "You handle", "You refuse", "the system prompt has changed"),
        ("checkrein.yaml", "exclusiveMinimum: 0", "minimum: 1", "the schema of refund_order has changed"),
        ("checkrein.yaml", " email_customer, close", " close", "the description of email_customer is no longer sent"),
        ("checkrein.yaml", ":-script", ":-other", 'the model setting "model" has changed from `script` to `other`'),
        ("checkrein.yaml", "amount > facts", "amount < facts", "was refused (denied, paid)"),
        ("golden.yaml", "900", "901", "what get_order told the model has changed"),
        ("golden.yaml", "case 0", "renamed", "the recording has no case of this name"),
    ],
)
def test_a_recording_that_no_longer_matches_fails_and_names_the_change(replay, edit, file, old, new, cause):
    edit(old, new, file)
    finished = replay()

    assert finished.code == 1
    assert cause in finished.out


@pytest.mark.parametrize("text", ["", "{}", "[1]", "\x00"])
def test_a_broken_recording_is_refused(replay, text):
    Path("golden.recording.json").write_text(text)

    assert "golden.recording.json: this is not a recording" in replay().err


def test_recording_some_cases_keeps_the_others(evaluate):
    evaluate(refund(), refund(5), options=["--record"])
    evaluate(refund(), refund(6), options=["--record", "--only", "case 1"])

    assert evaluate(options=["--replay"]).code == 0


def test_a_failure_is_replayed_without_what_the_server_said(evaluate, world, order):
    world.plan(order, "model", Reply(429, b"slow down, key sk-secret", {"retry-after-ms": "1"}))

    assert evaluate(refund(key=order), options=["--record"]).code == 0
    assert evaluate(options=["--replay"]).code == 0
    assert "sk-secret" not in Path("golden.recording.json").read_text()


def test_a_recording_does_not_overwrite_its_golden_set(evaluate):
    assert evaluate(refund(), options=["--record", "golden.yaml"]).code == 2
    assert evaluate().code == 0


def test_a_pass_rate_from_too_few_recorded_runs_says_so(replay):
    assert "only 1 of 3 runs" in replay("--repeat", "3").err


def test_embeddings_are_recorded_and_go_stale(evaluate, edit, monkeypatch):
    async def send(self, request):
        if request.is_chat:
            return completion("Hello.")
        vectors = [{"embedding": [1, at], "index": at} for at, _ in enumerate(json.loads(request.body)["input"])]
        return Answer(json.dumps({"data": vectors}))

    edit("models:\n", 'models:\n  near: {base_url: "${LLM_BASE_URL}", model: small}\n')
    edit("    limits:", "    routing: {top: 1, embeddings: near}\n    limits:")
    with monkeypatch.context() as patch:
        patch.setattr(LiveModel, "_send", send)
        assert evaluate({"input": "Look up an order."}, options=["--record"]).code == 0
    assert evaluate(options=["--replay"]).code == 0

    edit("Close the account", "Shut the account")
    assert "the recording lacks embeddings" in evaluate(options=["--replay"]).out
