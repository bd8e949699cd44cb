"""A purged run's approvals and deliveries are deleted. A tombstone keeps a late request from opening one again."""

from checkrein.messages import Purge
from checkrein.shell.step import Step
from checkrein_approval.state import Tombstone
from checkrein_approval.tables import APPROVALS, DELIVERIES


def purge(step: Step, message: Purge) -> None:
    subject = message.subject
    if not is_purged(step, subject.run_id):
        step.add(Tombstone(subject.run_id))
    for table in (APPROVALS, DELIVERIES):
        step.purge(table, subject.tenant, subject.run_id)
    step.send("planner", message)


def is_purged(step: Step, run_id: str) -> bool:
    return step.get(Tombstone, run_id) is not None
