"""How the planner answers a call that was handed to it."""

from checkrein.messages import Handover, Served
from checkrein.shell.step import Step, encode
from checkrein_planner.state import StoredRun


def give(step: Step, run: StoredRun, call_id: str, result: object, *, untrusted: tuple[str, ...] = ()) -> None:
    step.send("executor", Served(run.subject, call_id, encode(result).decode(), untrusted=untrusted))


def decline(step: Step, run: StoredRun, call_id: str, code: str, message: str) -> None:
    step.send("executor", Served(run.subject, call_id, message, code))


def decline_removed(step: Step, run: StoredRun, call: Handover) -> None:
    decline(step, run, call.call_id, "unknown_tool", f'"{call.tool}" is no longer one of your tools.')
