"""A run and its sub-agents count as one, so that handing a call down gets round no check on what the run has done."""

from collections.abc import Iterator

from checkrein.shell.step import Step
from checkrein_executor.ledger import Ledger


def family(step: Step, ledger: Ledger) -> list[Ledger]:
    """The ledgers of the topmost run and of all that it has started. Only one of them is at work at any time."""
    ancestors = ledger.mandate.ancestors
    if not (ancestors or ledger.children):
        return [ledger]
    members = list(_with_descendants(step, ancestors[0].run_id if ancestors else ledger.id))
    is_cut_off = not any(member is ledger for member in members)  # A run above it has been purged.
    return [*members, *_with_descendants(step, ledger.id)] if is_cut_off else members


def _with_descendants(step: Step, run_id: str) -> Iterator[Ledger]:
    if ledger := step.get(Ledger, run_id):
        yield ledger
        for child in ledger.children.values():
            yield from _with_descendants(step, child)
