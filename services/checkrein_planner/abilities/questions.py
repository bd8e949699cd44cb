"""An agent asks its requester a question. The run waits as a row, until it is answered, cancelled or out of time."""

from checkrein.config.abilities import Questions
from checkrein.errors import Refusal
from checkrein.messages import Handover
from checkrein.resources import Question, moment
from checkrein.shell.step import Step
from checkrein_planner.abilities.results import decline, give
from checkrein_planner.messages import Answer
from checkrein_planner.state import StoredRun


def ask(step: Step, run: StoredRun, settings: Questions, call: Handover) -> None:
    if run.question:
        decline(step, run, call.call_id, "one_at_a_time", "Ask one question at a time. This one was not asked.")
    else:
        run.wake_at = step.now + settings.timeout
        run.question = Question(call.call_id, call.arguments["question"], moment(run.wake_at))


def answer(step: Step, run: StoredRun, message: Answer) -> Refusal | None:
    if message.caller.name != run.subject.requester:
        return Refusal(403, "forbidden", "Only the run's requester may answer its question. Use their token.")
    if run.question is None or message.question_id not in (None, run.question.id):
        return Refusal(409, "no_question", "The run does not wait for an answer to that question. Read it again.")
    step.record(run, "run.answered", call_id=run.question.id, by=message.caller.name)
    give(step, run, run.question.id, {"answer": message.text})
    run.question = run.wake_at = None
    return None


def give_up_if_due(step: Step, run: StoredRun) -> None:
    if run.question and run.halts_requested:
        decline(step, run, run.question.id, "cancelled", "The run was cancelled before an answer came.")
        run.question = run.wake_at = None
    elif run.question and run.wake_at is None:
        decline(step, run, run.question.id, "unanswered", "No answer came in time. Do not guess what it would be.")
        run.question = None
