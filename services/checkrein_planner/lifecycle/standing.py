"""What callers see of a run. It is derived from the run's facts after every step, so it cannot drift from them."""

from checkrein.messages import RUNS_TOPIC
from checkrein.resources import FINAL_STATUSES, RESTING_STATUSES, Reason
from checkrein.shell.step import Event, Step
from checkrein_planner.state import Standing, StoredRun

RUNNING = Standing("running")
_ASKING = Standing("waiting", "question", "The agent has a question for its requester.")
_CONTRADICTED = Standing(
    "needs_attention",
    "resolution_contradicted",
    "A late outcome contradicts how a call was resolved. Check the effects, then resume or roll back.",
)
HOLDS: dict[Reason | None, Standing] = {
    standing.reason: standing
    for standing in (
        Standing("waiting", "approval", "A call waits for approval."),
        Standing("waiting", "permit_refused", "A permit had a bad signature. Check CHECKREIN_PERMIT_PUBLIC_KEY."),
        Standing("waiting", "stopped", "A stop holds a call. It goes on once the stop is lifted."),
        Standing("waiting", "breaker", "A tool or the model keeps failing. The run goes on once it answers again."),
        Standing("queued", "rate_limit", "The run waits for its turn under a rate or concurrency limit."),
        Standing("waiting", "other_run", "Another run is making a call with the same business key."),
        Standing(
            "needs_attention", "unknown_outcome", "A call may have taken effect. Check its target and resolve it."
        ),
        Standing("needs_attention", "undo_failed", "An undo did not happen. Roll back again, or cancel to leave it."),
        Standing("needs_attention", "undo_missing", "An effect has no undo. Reverse it by hand, then cancel the run."),
    )
}


def announce(step: Step, run: StoredRun) -> None:
    before, standing = run.standing, _standing(run)
    run.standing = standing
    is_asking = standing.reason == "question"
    if standing != before and (standing.status in RESTING_STATUSES or is_asking):
        run.endings += standing.status in FINAL_STATUSES
        run.ended_at = step.now if standing.status in FINAL_STATUSES else None
        kind = f"run.{standing.status}"
        asked = {"question": question.text} if is_asking and (question := run.open_question()) else {}
        step.record(run, kind, reason=standing.reason, detail=standing.detail, output=run.output, **asked)
        event_id, url = f"{run.id}.{run.records}", f"/v1/runs/{run.id}"
        step.publish(Event(RUNS_TOPIC, f"checkrein.{kind}", event_id, url, run.public(), run.subject))


def _standing(run: StoredRun) -> Standing:
    if run.contradicted:
        return _CONTRADICTED
    if run.question:
        return _ASKING
    if run.delegation and run.delegation.standing:
        return run.delegation.standing
    if standing := run.rest or HOLDS.get(run.brake.reason if run.brake else run.hold):
        return standing
    if run.halts_requested:
        return Standing("running", "rolling_back" if run.rollback else "cancelling")
    return RUNNING if run.asks or run.turns else Standing("queued")
