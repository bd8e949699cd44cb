"""A sub-agent is a run of its own, for the same requester and under the same trace. Its parent waits as a row.

The parent reads the child's state whenever either has moved, so no message between them can come too late or twice.
"""

from msgspec.structs import replace

from checkrein.api.routes import Caller
from checkrein.config.schema import Config
from checkrein.messages import Ancestor, Handover, Served
from checkrein.resources import FINAL_STATUSES
from checkrein.shell.step import Step
from checkrein.values import to_json
from checkrein_planner.abilities.results import decline, decline_removed, give
from checkrein_planner.lifecycle import steering
from checkrein_planner.messages import Cancel, Parent, Start, Stirred
from checkrein_planner.state import Delegation, Standing, StoredRun


def delegate(config: Config, step: Step, run: StoredRun, call: Handover) -> None:
    assert call.child
    agent = tool.agent if (tool := config.tools.get(call.tool)) else None
    if call.undo:
        _roll_back(step, run, call.call_id, call.child)
    elif run.halts_requested:
        decline(step, run, call.call_id, "cancelled", "The run was cancelled, so this call did not run.")
    elif agent not in config.agents:
        decline_removed(step, run, call)
    else:
        subject, mandate, task = run.subject, run.mandate, call.arguments.get("task")
        caller = Caller(subject.requester, subject.tenant, frozenset(mandate.roles), mandate.signed_in)
        parent = Parent(call.call_id, call.child, (*mandate.ancestors, Ancestor(run.id, subject.agent)))
        input = task if isinstance(task, str) and len(call.arguments) == 1 else to_json(call.arguments)
        start = Start(caller, agent, input, mandate.context, subject.trace_id, untrusted=run.untrusted, parent=parent)
        start.sensitive = tuple(run.sensitive)
        run.delegation = Delegation(call.call_id, call.child)
        run.children.append(call.child)
        step.send("planner", start)


def follow(step: Step, run: StoredRun) -> None:
    """Pass a halt down, and the child's standing or its result up."""
    if run.delegation is None or (child := step.get(StoredRun, run.delegation.run_id)) is None:
        return
    delegation, rest = run.delegation, child.rest
    step.rely_on(child)
    if rest and (rest.status in FINAL_STATUSES or delegation.undo):
        run.delegation = None
        run.keep_masked(child.sensitive)
        served = _undone(run, delegation, rest) if delegation.undo else _result(run, delegation, child)
        step.send("executor", replace(served, untrusted=child.untrusted, sensitive=child.sensitive))
    elif run.halts_requested and not delegation.undo and (rest or not child.halts_requested):
        _halt(step, run, child, rollback=False)
        delegation.standing = delegation.question = None
    else:
        standing = child.standing
        is_held = standing.status in ("waiting", "needs_attention")
        detail = standing.detail if child.delegation else f"In the sub-agent's run {child.id}: {standing.detail}"
        delegation.standing = replace(standing, detail=detail) if is_held else None
        delegation.question = child.open_question()


def at_work(step: Step, run: StoredRun) -> StoredRun:
    """The run that this one waits for, however far down, or else itself."""
    child = step.get(StoredRun, run.delegation.run_id) if run.delegation else None
    return at_work(step, child) if child else run


def held_up(step: Step, run: StoredRun) -> StoredRun:
    """The run whose standing this one shows."""
    child = step.get(StoredRun, run.delegation.run_id) if run.delegation and not run.contradicted else None
    return held_up(step, child) if child else run


def close_rollbacks(step: Step, run: StoredRun) -> None:
    """An operator has closed a rollback that fell short, and with it those of the run's sub-agents."""
    for child in filter(None, (step.get(StoredRun, id) for id in run.children)):
        if child.standing.reason in ("undo_failed", "undo_missing"):
            _halt(step, run, child, rollback=False)


def _roll_back(step: Step, run: StoredRun, call_id: str, child_id: str) -> None:
    if (child := step.get(StoredRun, child_id)) and not child.purging:
        run.delegation = Delegation(call_id, child_id, undo=True)
        _halt(step, run, child, rollback=True)
    elif child_id in run.children:
        decline(step, run, call_id, "undo_missing", "The sub-agent's run is no longer kept.")
    else:
        give(step, run, call_id, {"started": False})


def _halt(step: Step, run: StoredRun, child: StoredRun, *, rollback: bool) -> None:
    parent = Caller(run.id, run.subject.tenant, frozenset({"operator"}))
    steering.request_halt(step, child, Cancel(child.id, parent, rollback))
    step.send("planner", Stirred(child.id))


def _result(run: StoredRun, delegation: Delegation, child: StoredRun) -> Served:
    """The parent's model is told what really happened, beside what the sub-agent says."""
    assert child.rest
    effects = child.told_effects()
    if child.rest.status == "completed":
        result = to_json({"output": child.output, "effects": effects})
        return Served(run.subject, delegation.call_id, result)
    why = f" ({child.rest.reason})" if child.rest.reason else ""
    text = f"The sub-agent gave no answer: its run is {child.rest.status}{why}. Its effects: {to_json(effects)}"
    changed = any(effect.outcome == "done" for effect in child.effects.values())
    code = "sub_agent_failed" if child.rest.status == "failed" else "cancelled"
    return Served(run.subject, delegation.call_id, text, code, changed=changed)


def _undone(run: StoredRun, delegation: Delegation, rest: Standing) -> Served:
    if rest.status == "rolled_back":
        return Served(run.subject, delegation.call_id, to_json({"rolled_back": delegation.run_id}))
    text = f"The sub-agent's run {delegation.run_id} was not rolled back in full."
    return Served(run.subject, delegation.call_id, text, rest.reason or "undo_failed")
