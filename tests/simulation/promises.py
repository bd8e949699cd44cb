"""The promises that must hold at every moment, checked as each request reaches the target or the model.

One thing is excused. A process that freezes between checking an attempt's deadline and sending it can deliver a call
after it was truthfully found not done. No fence reaches that far; the platform must only own up to it afterwards.
"""

import json

from checkrein.messages import call_id, run_of
from checkrein_executor.ledger import Ledger
from checkrein_planner.state import StoredRun
from tests.simulation.policy import check_policy
from tests.simulation.workload import CONFIG, DELEGATE, WHITELIST

CALL_TWICE = "a write arrives once"
ARGUMENTS_TWICE = "a run makes the same change once"
KEY_TWICE = "a business key is used once"
UNCHECKED = "only a proposed, allowed and valid call arrives"
AFTER_THE_END = "nothing arrives once its run is reported stopped"
NO_INTENT = "an intent is committed before its request arrives"
UNDO_TWICE = "only an effect that stands is undone"
UNDO_ORDER = "effects are undone in reverse order"
TRANSCRIPT = "every transcript is valid and true"

_STOPPED = ("completed", "failed", "cancelled", "rolled_back")


class Judge:
    def __init__(self, world):
        self._world, self._require = world, world.story.require
        self._runs_by_task, self._plans_by_run, self._ever_stopped = {}, {}, set()
        self._subjects, self._lineages = {}, {}

    def notice(self, state):
        if isinstance(state, StoredRun):
            self._runs_by_task[state.subject.trace_id, state.mandate.task] = state.id
            self._subjects[state.id] = state.subject
            self._lineages[state.id] = [*(each.run_id for each in state.mandate.ancestors), state.id]
            if state.standing.status in _STOPPED:
                self._ever_stopped.add(state.id)

    def is_within(self, run_id, other_id):
        """Whether a run is the other, or a sub-agent's run below it."""
        return other_id in self._lineages[run_id]

    def agents_over(self, run_id):
        return [self._subjects[id].agent for id in self._lineages[run_id]]

    def proposal(self, id):
        run_id, turn, index = id.split(".")
        return self._plans_by_run[run_id].turns[int(turn) - 1][int(index)]

    def check_arrival(self, arrival):
        target, tool = self._world.target, CONFIG.tools[arrival.tool]
        earlier = sum(each.call_id == arrival.call_id for each in target.arrivals)
        self._require(not earlier or tool.effect == "idempotent", CALL_TWICE, arrival)
        self._check_intent(arrival, earlier)
        check_policy(self._world, arrival)
        if not arrival.undoes:
            self._check_proposal(arrival)
        if arrival.overdue or arrival.call_id in target.effects:
            return
        if arrival.undoes:
            self._check_undo(arrival)
        else:
            self._require(self._ever_stopped.isdisjoint(self._lineages[arrival.run_id]), AFTER_THE_END, arrival)
            self._check_repeat(arrival, tool)

    def check_transcript(self, trace_id, messages):
        run_id, rest, ids = self._runs_by_task.get((trace_id, messages[1]["content"])), messages[2:], []
        self._require(run_id, NO_INTENT, "the model was asked for a run that is not stored")
        self._require([each["role"] for each in messages[:2]] == ["system", "user"], TRANSCRIPT, messages)
        plan = self._plans_by_run[run_id] = self._world.plans[messages[1]["content"]]
        for turn, proposed in enumerate(plan.turns, 1):
            if not rest:
                break
            calls, answers, rest = rest[0].get("tool_calls", []), rest[1 : 1 + len(proposed)], rest[1 + len(proposed) :]
            said = [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]
            paired = [call["id"] for call in calls] == [answer.get("tool_call_id") for answer in answers]
            self._require(said == proposed and paired, TRANSCRIPT, messages)
            ids += [call["id"] for call in calls]
            for index, ((tool, arguments), answer) in enumerate(zip(said, answers, strict=False) if paired else ()):
                self._check_result(call_id(run_id, turn, index), tool, arguments, json.loads(answer["content"]))
        self._require(not rest and len(set(ids)) == len(ids), TRANSCRIPT, messages)

    def _check_result(self, id, tool, arguments, told):
        target, evidence = self._world.target, f"of {id}, the model was told {told}"
        if tool == "look":
            self._require(not told["ok"] or told["result"] == arguments, TRANSCRIPT, evidence)
        elif tool == DELEGATE:
            self._require(not told["ok"] or self._is_true_account(id, told["result"]), TRANSCRIPT, evidence)
        elif told["ok"]:
            self._require(id in target.effects and told["result"] == target.result_of(id), TRANSCRIPT, evidence)
            ran = told["edited"]["arguments"] if "edited" in told else arguments
            self._require(id not in target.effects or target.effects[id].arguments == ran, TRANSCRIPT, evidence)
        else:
            self._require(id not in target.effects or target.effects[id].overdue, TRANSCRIPT, evidence)
            if told["error"]["code"] == "already_done":
                first = target.effects.get(told["error"]["result"]["receipt"])
                alike = first and any(each in self._versions(id) for each in self._versions(first.call_id))
                self._require(alike or (first and _share_a_key(first, tool, arguments)), TRANSCRIPT, evidence)

    def _is_true_account(self, id, result):
        child = self._world.disk.get(Ledger, run_of(id)).children[id]
        made = [each for each in self._world.target.effects.values() if self.is_within(each.run_id, child)]
        told = [each["tool"] for each in result["effects"] if each["outcome"] == "done" and each["tool"] != DELEGATE]
        is_disturbed = any(each.overdue or each.undoes for each in made)
        return result["output"] == "Done." and (is_disturbed or sorted(told) == sorted(each.tool for each in made))

    def _check_intent(self, arrival, earlier):
        ledger = self._world.disk.get(Ledger, arrival.run_id)
        call = ledger and ledger.call(arrival.call_id)
        intended = ledger and arrival.call_id in ledger.entries and (call is None or call.attempt > earlier)
        self._require(intended, NO_INTENT, arrival)

    def _versions(self, id):
        """The call as the model proposed it, and as approvers have edited it."""
        tool, arguments = self.proposal(id)
        return [(tool, each) for each in (arguments, *self._world.people.edits[id])]

    def _check_proposal(self, arrival):
        proposed = (arrival.tool, arrival.arguments) in self._versions(arrival.call_id)
        allowed = arrival.tool in WHITELIST and isinstance(arrival.arguments["item"], str)
        self._require(proposed and allowed, UNCHECKED, arrival)

    def _check_repeat(self, arrival, tool):
        for effect in self._standing():
            evidence = f"{arrival}, after {effect}"
            self._require(not _share_a_key(effect, arrival.tool, arrival.arguments), KEY_TWICE, evidence)
            if (effect.tool, effect.arguments) == (arrival.tool, arrival.arguments):
                is_kin = self.is_within(effect.run_id, self._lineages[arrival.run_id][0])
                self._require(not is_kin or tool.repeatable, ARGUMENTS_TWICE, evidence)

    def _check_undo(self, arrival):
        target, run = self._world.target, self._world.disk.get(StoredRun, arrival.run_id)
        self._require(run.rollback and run.standing.status not in _STOPPED, AFTER_THE_END, arrival)
        undone = target.effects.get(arrival.undoes)
        again = any(each.undoes == arrival.undoes and not each.overdue for each in target.effects.values())
        self._require(undone and undone.run_id == arrival.run_id and not again, UNDO_TWICE, arrival)
        if undone and not undone.overdue:
            order, (top, *below) = list(target.effects), self._lineages[arrival.run_id]
            # An operator may roll a sub-agent back by itself, whatever its parent has done since.
            scope = next((id for id in reversed(below) if id in self._world.people.told_to_halt), top)
            for effect in self._standing():
                if self.is_within(effect.run_id, scope) and CONFIG.tools[effect.tool].undo:
                    is_older = order.index(effect.call_id) <= order.index(undone.call_id)
                    self._require(is_older, UNDO_ORDER, f"{arrival}, while {effect} stands")

    def _standing(self):
        target = self._world.target
        return [each for each in target.effects.values() if not (each.overdue or target.is_undone(each.call_id))]


def _share_a_key(effect, tool, arguments):
    return effect.tool == tool and CONFIG.tools[tool].once_per and effect.arguments["item"] == arguments["item"]
