"""What requesters and operators can ask of a run that has started."""

from checkrein.config.schema import Config
from checkrein.errors import Refusal
from checkrein.messages import HaltRequested
from checkrein.resources import FINAL_STATUSES
from checkrein.shell.step import Step
from checkrein_planner.lifecycle import limits
from checkrein_planner.messages import Cancel, Resume
from checkrein_planner.state import StoredRun, topmost


def request_halt(step: Step, run: StoredRun, cancel: Cancel) -> Refusal | None:
    status, halting = run.standing.status, run.halts_requested > run.halts_finished
    if run.purging or status == ("rolled_back" if cancel.rollback else "cancelled"):
        return None
    if halting and run.rollback >= cancel.rollback:
        _send_halt(step, run)  # A restore may have lost the first, or its answer.
        return None
    if not cancel.rollback and status in FINAL_STATUSES:
        return Refusal(409, "run_ended", f"The run is already {status}. To take its effects back, roll it back.")
    if not cancel.rollback and run.rollback and "operator" not in cancel.caller.roles:
        return Refusal(403, "forbidden", "Only an operator may close a rollback that did not finish.")
    run.halts_requested += 1
    run.rollback = cancel.rollback
    run.contradicted &= not cancel.rollback
    run.wake_at = run.brake = run.rest = None
    if run.hold in ("undo_failed", "undo_missing"):
        run.hold = None
    if run.unsent:
        run.reply, run.unsent = None, []
    step.record(run, "run.rollback_requested" if cancel.rollback else "run.cancel_requested", by=cancel.caller.name)
    _send_halt(step, run)
    return None


def _send_halt(step: Step, run: StoredRun) -> None:
    serving = run.delegation.call_id if run.delegation else run.question.id if run.question else None
    halt = HaltRequested(run.subject, run.halts_requested, run.turns, run.rollback, run.reports, serving)
    step.send("executor", halt)


def let_go_on(config: Config, step: Step, run: StoredRun, resume: Resume) -> Refusal | None:
    paused = run.rest is not None and run.rest.status == "needs_attention" and not run.halts_requested
    if not (paused or run.contradicted):
        advice = run.standing.detail or "Only a run that is at a limit, or whose model was away, can be resumed."
        return Refusal(409, "not_resumable", f"The run is {run.standing.status}. {advice}")
    if run.contradicted:
        run.contradicted = False
    else:
        topmost(step, run).over_budget |= run.standing.reason == "budget"
        limits.renew(config, step, run, resume.limits)
        run.rest, run.failures, run.repeats, run.tool_failures = None, 0, {}, {}
    run.granted |= resume.limits
    step.record(run, "run.resumed", by=resume.caller.name, limits=run.granted)
    return None
