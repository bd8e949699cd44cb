"""Where a purge starts and ends. A run is closed to steering first, and deleted once the others have let go.

Its intake stays, so that its key or its event starts no second run. A sub-agent's run lasts as long as the runs above
it, whose checks for repeats and whose rollback rest on it.
"""

from checkrein.messages import Message, Purge
from checkrein.resources import FINAL_STATUSES
from checkrein.shell.step import Step
from checkrein_planner.state import Intake, StoredRun, lineage, topmost
from checkrein_planner.tables import TRANSCRIPTS


class Aged(Message):
    """These runs began longer ago than working data is kept."""

    run_ids: list[str]


def expire(step: Step, aged: Aged, keep_seconds: float) -> None:
    step.prefetch(StoredRun, aged.run_ids)
    for run in filter(None, (step.get(StoredRun, id) for id in aged.run_ids)):
        last_end = max(member.ended_at or step.now for member in lineage(step, run))
        if has_ended(step, run) and last_end + keep_seconds <= step.now:
            begin_purge(step, run)


def has_ended(step: Step, run: StoredRun) -> bool:
    return all(member.standing.status in FINAL_STATUSES for member in lineage(step, run))


def begin_purge(step: Step, run: StoredRun) -> None:
    if run.standing.status not in FINAL_STATUSES or run.purging:
        return
    if (top := topmost(step, run)).standing.status in FINAL_STATUSES:
        run.purging = True
        step.send("executor", Purge(run.subject))
    elif run.id not in top.erased_below:
        top.erased_below.append(run.id)


def purge_if_wanted(step: Step, run: StoredRun) -> None:
    """Carry out the erasures that have waited for this run's end."""
    if run.erasures:
        begin_purge(step, run)
    while run.erased_below and run.standing.status in FINAL_STATUSES:
        if below := step.get(StoredRun, run.erased_below.pop()):
            begin_purge(step, below)


def finish_purge(step: Step, purge: Purge) -> None:
    run = step.get(StoredRun, purge.subject.run_id)
    if run is None or not (run.purging or run.ended_at):
        return
    if run.intake and (intake := step.get(Intake, run.intake)) and intake.run_id == run.id:
        intake.ended_at = run.ended_at
    run.purging = True
    step.rely_on(run)  # An erasure that claims it just now must be heard of.
    step.delete(StoredRun, run.id)
    step.purge(TRANSCRIPTS, run.subject.tenant, run.id)
    step.send("audit", Purge(run.subject, run.erasures))
