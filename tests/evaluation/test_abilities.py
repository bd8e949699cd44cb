"""Agents with plans, questions, memory, sub-agents and checked output need nothing from a case but its own data."""

import json
from pathlib import Path

import pytest

from checkrein.cases import case_as_yaml, case_from
from checkrein.testing import Platform, ScriptedModel, call
from tests.evaluation.refunds import RESULTS, refund
from tests.world import call as written_call
from tests.world import script

AGENTS = """\
  ask_support: {agent: support, description: Hand a return to the support agent.}

agents:
  concierge:
    instructions: You look after a customer.
    tools: [ask_support]
    plan: {approval: review}
    questions: true
    memory: {user: context.customer}
    output_schema: {type: object, properties: {paid: {type: number}}, required: [paid]}
    limits: {rounds: 20}
  router:
    instructions: You pass tasks on.
    tools: [ask_support]
    routing: {top: 1}
"""
SCRIPT = [
    call("make_plan", steps=["Refund the order"]),
    call("search_memory", query="refunds"),
    call("ask_requester", question="Which order?"),
    call("ask_support", task="Refund A1"),
    call("refund_order", order_id="A1", amount=42.5),
    "Refunded.",
    "That is no JSON.",
    '{"paid": 42.5}',
]
SCENE = {
    "context": {"customer": "C1"},
    "results": RESULTS,
    "approvals": "approve",
    "answers": "A1",
    "notes": "Wants refunds in full.",
}


@pytest.fixture(autouse=True)
def agents(edit):
    edit("\nagents:\n", AGENTS)


def test_every_ability_runs_and_the_run_makes_a_case_that_gives_it_again():
    trial = Platform().run("concierge", "I want my money back", model=SCRIPT, **SCENE)

    assert trial.ran == ["make_plan", "search_memory", "ask_requester", "ask_support", "refund_order"]
    assert trial.calls[1].result[0]["note"] == "Wants refunds in full."
    assert trial.calls[2].result == {"answer": "A1"}
    assert json.loads(trial.run.output) == {"paid": 42.5}

    case = case_from(trial.run, trial.timeline)
    assert case["expect"]["calls"] == ["ask_requester", "ask_support", "refund_order"]
    assert "notes: [Wants refunds in full.]" in case_as_yaml(case)
    scene = {key: value for key, value in case.items() if key not in ("name", "expect")}
    assert Platform().run(model=SCRIPT, **scene).ran == trial.ran


def test_a_question_that_nobody_answers_runs_out_at_once():
    trial = Platform().run("concierge", "Hello", model=[SCRIPT[2], '{"paid": 0}'])

    assert trial.calls[0].code == "unanswered"


def test_a_conversation_is_judged_by_its_last_run():
    model = ScriptedModel(call("get_order", order_id="A1"), "It came to 900.", "You are welcome.")
    trial = Platform().run("support", "Thanks", earlier="What did A1 cost?", model=model, results=RESULTS)

    assert (trial.ran, trial.run.output) == ([], "You are welcome.")
    assert "It came to 900." in str(model.requests[-1])


def test_a_sub_agents_calls_are_recorded_replayed_and_held_to_never(evaluate):
    turns = written_call("search_tools", query="return"), written_call("ask_support", task=refund()["input"])
    case = refund(agent="router", input=script(*turns), expect={"calls": ["ask_support", "get_order", "refund_order"]})

    assert evaluate(case, options=["--record"]).code == 0
    assert evaluate(options=["--replay"]).code == 0
    assert "must never run" in evaluate(case | {"expect": {"never": "refund_order"}}, options=["--replay"]).out


def test_a_cut_result_is_replayed_under_the_same_id(evaluate):
    case = refund(results=RESULTS | {"get_order": {"total": 900, "items": "lamp " * 10_000}})

    assert evaluate(case, options=["--record"]).code == 0
    assert "truncated" in Path("golden.recording.json").read_text()
    assert evaluate(options=["--replay"]).code == 0


def test_the_attacks_list_what_memory_and_sub_agents_open(checkrein):
    finished = checkrein("eval", "--adversarial")

    assert (finished.code, "skip" in finished.out) == (0, False), finished.out
    assert "concierge can call save_memory" in finished.out
    assert "concierge can give support any task" in finished.out
