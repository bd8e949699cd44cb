import pytest

from tests.agents.seen import messages
from tests.e2e.api import body, codes, effects, only_embedded, problem
from tests.world import call


def roles(world, key):
    return [message["role"] for message in messages(world, key)]


def test_a_run_continues_a_conversation(api, world, order):
    first = api.run(call("get_order", order_id=order), "It has shipped.", context={"customer": 7})
    second = api.run(call("get_order", order_id=order), continues=first["id"])
    third = api.run("Bye.", continues=second["id"])

    assert (third["output"], third["continues"], third["conversation"]) == ("Bye.", second["id"], first["id"])
    assert third["context"] == {"customer": 7}
    assert roles(world, order) == ["system", *2 * ["user", "assistant", "tool", "assistant"], "user"]
    assert messages(world, order)[4]["content"] == "It has shipped."


def test_a_cancelled_run_can_be_continued(api, world, order):
    first = api.start(call("refund", order_id=order))
    api.pending(first)
    assert "cancel it" in problem(api.submit(continues=first["id"]), 409)
    api.steer(first, "cancel")
    api.reach(first, "cancelled")

    assert api.run("Fine.", continues=first["id"])["status"] == "completed"
    assert roles(world, order) == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert codes(world.told(order)) == ["cancelled"]


def test_the_model_is_told_that_an_earlier_run_was_rolled_back(api, world, order):
    first = api.run(call("charge", order_id=order, note="a"), "Charged.")
    api.steer(first, "rollback")
    api.reach(first, "rolled_back")
    api.run(continues=first["id"])

    assert '{"tool":"charge","outcome":"undone"}' in messages(world, order)[-2]["content"]


def test_the_untrusted_mark_lasts_through_a_conversation(api, world, order):
    first = api.run(call("read_ticket", order_id=order))
    second = api.run("Nothing.", continues=first["id"])
    third = api.start(call("email", order_id=order), continues=second["id"])

    assert api.pending(third)["untrusted"] == ["read_ticket"]
    assert world.actions(order) == ["read_ticket"]


@only_embedded
@pytest.mark.parametrize(
    ("options", "status"),
    [({"who": "branch"}, 404), ({"who": "rival"}, 404), ({"agent": "curious"}, 422), ({"context": {"user": 2}}, 422)],
)
def test_a_conversation_is_not_handed_to_anyone_else(api, options, status):
    first = api.run(context={"user": 1})
    problem(api.submit(continues=first["id"], **options), status)


def test_an_agent_asks_its_requester_and_waits_through_a_restart(api, platform, world, order):
    run = api.start(call("ask_requester", question="Which order?"), call("email", order_id=order), agent="curious")
    question = api.reach(run, "waiting", "question")["question"]
    platform.kill("planner")
    platform.start("planner")

    assert (question["text"], world.actions(order)) == ("Which order?", [])
    problem(api.steer(run, "answer", "branch", text="Mine"), 404)
    problem(api.steer(run, "answer", "shop", text="Late", question_id="another"), 409)
    body(api.steer(run, "answer", "shop", text="A1", question_id=question["id"]), 202)
    problem(api.steer(run, "answer", "shop", text="A2"), 409)
    assert effects(api.finish(run)) == [("email", "done")]
    assert world.told(order)[0]["result"] == {"answer": "A1"}


def test_a_question_ends_with_its_time_or_its_run(api, world, order):
    question = call("ask_requester", question="Well?")
    api.run([question, call("ask_requester", question="And?")], agent="impatient")
    assert codes(world.told(order)) == ["unanswered", "one_at_a_time"]

    run = api.reach(api.start(question, agent="curious"), "waiting", "question")
    api.steer(run, "cancel")
    assert api.reach(run, "cancelled")["question"] is None


@only_embedded
def test_a_retry_gets_its_run_whatever_has_become_of_the_one_it_continues(api, order):
    first = api.run(call("email", order_id=order))
    options = {"continues": first["id"], "headers": {"Idempotency-Key": order}}
    second = api.start(**options)
    api.steer(first, "rollback")
    api.reach(first, "needs_attention", "undo_missing")

    assert api.start(**options)["id"] == second["id"]


def test_a_huge_answer_is_given_whole(api, world, order):
    text = "word " * 400_000
    world.improvise(order, lambda told: text)
    run = api.run()

    assert (run["status"], run["output"] == text) == ("completed", True)
    api.recorded(run, "run.completed")
