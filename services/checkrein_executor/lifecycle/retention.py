"""A purged run's ledger is emptied and never deleted, so that no message, however late, can run a call again.

Business keys and caps are left alone: they hold digests and amounts, and protect other runs.
"""

from checkrein.messages import HaltRequested, Purge
from checkrein.shell.step import Step
from checkrein_executor.ledger import Ledger
from checkrein_executor.messages import Attempted


def purge_if_idle(step: Step, ledger: Ledger) -> None:
    """A function that outlives its run may yet settle a business key, so the purge waits for it."""
    if not (ledger.calls or ledger.owner()):
        emptied = step.add(Ledger(ledger.id, ledger.subject, ledger.records, asked=ledger.asked, purge="done"))
        _pass_on(step, emptied)


def hear_after_purge(step: Step, ledger: Ledger, message: object) -> None:
    match message:
        case Attempted(attempt=attempt, outcome=outcome):
            step.record(ledger, "call.late_outcome", call_id=attempt.call_id, tool=attempt.tool, outcome=outcome.kind)
        case HaltRequested() | Purge():  # A planner that read the run before its deletion may have written it back.
            _pass_on(step, ledger)


def _pass_on(step: Step, ledger: Ledger) -> None:
    step.send("approval" if ledger.asked else "planner", Purge(ledger.subject))
