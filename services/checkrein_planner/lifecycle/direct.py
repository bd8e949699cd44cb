"""A direct call is a run of one turn, which its caller wrote. No model is asked, and the result is the run's output."""

from checkrein.shell.step import Step
from checkrein_planner.messages import Start
from checkrein_planner.state import Standing, StoredRun


def finish(step: Step, run: StoredRun, result: str) -> None:
    run.output, run.answered_at = result, step.now
    if not run.halts_requested:
        run.rest = Standing("completed")


def has_lapsed(step: Step, first: StoredRun, start: Start) -> bool:
    """Whether a call without a key of its own is a new one, although it looks just like the call of `first`."""
    if start.repeat_seconds is None:
        return False
    if first.answered_at is None:
        return first.turns == 0 and first.halts_requested > 0
    # An operator's or a probe's "not done" may yet be overtaken by the call itself.
    did_nothing = all(each.outcome == "not_done" and each.code != "not_done" for each in first.effects.values())
    return did_nothing or step.now >= first.answered_at + start.repeat_seconds
