"""Plan and execute. The model states its steps, is given them one at a time, and must plan again once one fails.

A reply without calls ends the step that is under way, and that of the last step is the run's answer.
"""

from checkrein.messages import Handover
from checkrein.resources import Plan, PlanStep
from checkrein.shell.step import Step
from checkrein.values import to_json
from checkrein_planner.abilities.results import give
from checkrein_planner.context import transcript
from checkrein_planner.lifecycle.loops import code_of
from checkrein_planner.state import StoredRun

MAX_PAST_STEPS = 40

# The model can put these right within the step.
_SLIPS = {None, "invalid_arguments", "unknown_tool", "already_done", "skipped", "plan_first", "cancelled"}


def instructions(tools: dict[str, str]) -> str:
    listed = "".join(f"\n- {name}: {description}" for name, description in tools.items())
    having = f" Once there is a plan, you have these tools:{listed}" if tools else ""
    return f"First call make_plan with the steps of the task. You are then given them one at a time.{having}"


def adopt(step: Step, run: StoredRun, call: Handover) -> None:
    past = [each for each in run.plan.steps if each.status in ("done", "failed")] if run.plan else []
    steps = [*past[-MAX_PAST_STEPS:], *(PlanStep(text, "pending") for text in call.arguments["steps"])]
    run.plan, run.planning = Plan(run.plan.revision + 1 if run.plan else 1, steps), False
    step.record(run, "plan.made", revision=run.plan.revision, steps=call.arguments["steps"])
    give(step, run, call.call_id, {"accepted": True, "next": begin_next(run)})


def finish_step(step: Step, run: StoredRun) -> None:
    if run.plan and (number := _under_way(run.plan)):
        run.plan.steps[number - 1].status = "done"
        step.record(run, "plan.step_done", step=number, text=run.plan.steps[number - 1].text)


def begin_next(run: StoredRun) -> str | None:
    """Start the next step, if there is one, and return what the model is to be told."""
    if run.plan is None or run.planning:
        return None
    for each in run.plan.steps:
        if each.status == "pending":
            each.status = "running"
            return _order(run.plan)
    return None


def check_results(step: Step, run: StoredRun, results: list[str]) -> None:
    """If a call has failed, so has its step. The last result then tells the model so."""
    if run.plan is None or not (number := _under_way(run.plan)):
        return
    calls = zip(run.marks, results, strict=False)
    if code := next((code_of(told) for (tool, _), told in calls if _breaks_step(tool, told)), None):
        run.plan.steps[number - 1].status, run.planning = "failed", True
        step.record(run, "plan.step_failed", step=number, text=run.plan.steps[number - 1].text, code=code)
        note = f"Step {number} has failed. Call make_plan with the steps that remain, or give your final answer."
        noted = f'{results[-1].removesuffix("}")},"note":{to_json(note)}}}'
        transcript.retell(step, run, len(results) - 1, noted)


def reminder(run: StoredRun) -> str:
    """The plan as it stands, for a model that no longer sees the messages which told it."""
    if run.plan is None:
        return ""
    steps = "".join(f"\n{number}. {each.text} ({each.status})" for number, each in enumerate(run.plan.steps, 1))
    return f"Your plan so far:{steps}"


def _breaks_step(tool: str, result: str) -> bool:
    return tool != "make_plan" and code_of(result) not in _SLIPS


def _under_way(plan: Plan) -> int | None:
    return next((number for number, each in enumerate(plan.steps, 1) if each.status == "running"), None)


def _order(plan: Plan) -> str:
    number, last = _under_way(plan) or 0, len(plan.steps)
    then = "give your final answer" if number == last else "say in a sentence what came of it"
    text = plan.steps[number - 1].text
    return f"Do step {number} of {last} now: {text}\nCall the tools that it needs. Once you have their results, {then}."
