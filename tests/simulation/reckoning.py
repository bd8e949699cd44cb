"""The promises that must hold in the end, once the faults have stopped and everything has come to rest."""

from collections import defaultdict

from msgspec import json

from checkrein.audit.verification import VerificationError, verify
from checkrein.messages import run_of
from checkrein.resources import FINAL_STATUSES, AuditRecord
from checkrein_approval.state import StoredApproval
from checkrein_audit.chains import Chain, checkpoint
from checkrein_audit.dead_letters import StoredDeadLetter
from checkrein_audit.tables import RECORDS
from checkrein_executor.ledger import Ledger
from checkrein_planner.state import StoredRun
from tests.simulation.processes import NOTARY
from tests.simulation.workload import DELEGATE

LOST = "an acknowledged request is kept, and one key makes one run"
STUCK = "every run ends or names what it waits for"
UNTRUE = "reported effects match the target's ledger"
UNRECORDED = "everything is recorded"
FAULTY = "nothing is dead-lettered, and no exception is raised"

_CHANGES = ("model", "undo")


def reckon(world):
    disk, require = world.disk, world.story.require
    runs = {run.id: run for run in disk.all(StoredRun)}
    started = set(world.people.acknowledged)
    asked_for = sum(bool(plan.starts) for plan in world.plans.values())
    children = [child for run in runs.values() for child in run.children]
    ids = sorted([*(id for _, id in started), *children])
    require(len(started) == asked_for and ids == sorted(runs), LOST, sorted(started))
    for letter in disk.all(StoredDeadLetter):
        require(False, FAULTY, letter)
    _check_chains(world)
    records = _check_streams(world, runs)
    for run in runs.values():
        _check_standing(world, run, [each for each in runs.values() if world.judge.is_within(each.id, run.id)])
        _check_effects(world, run, records)
    for effect in world.target.effects.values():
        ruled_out = any(data["outcome"] == "not_done" for data in records[effect.call_id, "call.resolved"])
        if ruled_out and _was_heard(records, effect.call_id):
            reasons = [data["reason"] for data in records[effect.run_id, "run.needs_attention"]]
            require("resolution_contradicted" in reasons, UNTRUE, f"nobody was told that {effect} happened after all")
    for arrival in world.target.arrivals:
        starts = [data for data in records[arrival.call_id, "call.started"] if data["purpose"] in _CHANGES]
        sent = sum(each.call_id == arrival.call_id for each in world.target.arrivals)
        faithful = all((data["tool"], data["arguments"]) == (arrival.tool, arrival.arguments) for data in starts)
        require(len(starts) >= sent and faithful, UNRECORDED, arrival)
        world.story.reached[f"arrival: {arrival.tool}"] += 1
        world.story.reached["arrival: overdue"] += arrival.overdue
    for approval in disk.all(StoredApproval):
        require(records[approval.request.call_id, f"approval.{approval.status}"], UNRECORDED, approval.id)
    world.story.reached["an Idempotency-Key is repeated"] += len(world.people.acknowledged) - len(started)


def _check_chains(world):
    chains = world.disk.all(Chain)
    for tenant in {chain.tenant for chain in chains}:
        signed = checkpoint(NOTARY, tenant, [each for each in chains if each.tenant == tenant], world.loop.time())
        rows = world.disk.sql(f"SELECT body FROM {RECORDS.name} WHERE tenant = ? ORDER BY chain, position", (tenant,))
        try:
            faults = verify([json.encode(signed), *(line for (line,) in rows)], NOTARY).gaps
        except VerificationError as error:
            faults = error
        world.story.require(not faults, UNRECORDED, faults)
        world.story.reached["a tenant has several chains"] += len(signed.chains) > 1


def _check_streams(world, runs):
    """Return the data of the audit records, by call or run id and by type."""
    numbers, records = defaultdict(list), defaultdict(list)
    for record in (each for each in world.disk.all(AuditRecord, RECORDS) if each.run_id):
        data = record.data
        numbers[record.run_id, record.stream].append(record.number)
        records[data.get("call_id", record.run_id), record.type].append(data)
        kind = data.get("code") or data.get("by", "").partition(":")[0] or ("contradicts" * data.get("contradicts", 0))
        world.story.reached[f"record: {record.type} {kind}".rstrip()] += 1
        if record.type == "fact.failed" and "executor stopped" in data["error"]:
            world.story.reached["a reader of facts stops"] += 1
    for service, states in (
        ("planner", runs.values()),
        ("executor", world.disk.all(Ledger)),
        ("approval", world.disk.all(StoredApproval)),
    ):
        for state in states:
            found = sorted(numbers.pop((state.subject.run_id, state.stream(service)), []))
            world.story.require(found == list(range(1, state.records + 1)), UNRECORDED, f"{state.id} has {found}")
    world.story.require(not numbers, UNRECORDED, f"no state accounts for {list(numbers)}")
    return records


def _check_standing(world, run, family):
    require, status, reason = world.story.require, run.standing.status, run.standing.reason
    ledgers = filter(None, (world.disk.get(Ledger, each.id) for each in family))
    evidence = f"{run.id} is {status} ({reason})"
    world.story.reached[f"end{' of a sub-agent' * bool(run.mandate.ancestors)}: {status} {reason or ''}".rstrip()] += 1
    require(status in FINAL_STATUSES or (status == "needs_attention" and reason), STUCK, evidence)
    # A late outcome or an operator may reopen a sub-agent's run that has ended. It then speaks for itself.
    reopened = any(each.endings and each is not run and each.standing.status not in FINAL_STATUSES for each in family)
    if reason != "resolution_contradicted" and not reopened:
        require((reason == "unknown_outcome") == any(each.unknown_call() for each in ledgers), STUCK, evidence)
    if status in FINAL_STATUSES and not any(each.id in world.people.told_to_halt for each in family if each is not run):
        left = [each.id for each in family if not (each.standing.status in FINAL_STATUSES or each.contradicted)]
        require(not left, STUCK, f"{evidence}, and has left {left} behind")
    if run.id in world.people.halted:
        require(status in ("cancelled", "rolled_back", "needs_attention") and run.halts_requested, LOST, evidence)


def _check_effects(world, run, records):
    target, require = world.target, world.story.require
    made = [id for id, effect in target.effects.items() if world.judge.is_within(effect.run_id, run.id)]
    for id in dict.fromkeys((*(id for id, effect in run.effects.items() if effect.tool != DELEGATE), *made)):
        reported = run.effects[id].outcome if id in run.effects else "nothing"
        truth = "not_done" if id not in target.effects else "undone" if target.is_undone(id) else "done"
        evidence = f"{id} is {truth}, and reported as {reported} by a run that is {run.standing.status}"
        overdue = [
            each.call_id for each in target.effects.values() if each.overdue and id in (each.call_id, each.undoes)
        ]
        if reported == "unknown":
            owner = world.disk.get(StoredRun, run_of(id))
            require(owner.standing.status == "needs_attention" and records[id, "call.unknown"], UNTRUE, evidence)
        elif not all(_was_heard(records, each) for each in overdue):
            world.story.reached["an overdue effect whose answer was lost"] += 1
        else:
            undoing = any(key.startswith(f"{id}.") and each.outcome == "unknown" for key, each in run.effects.items())
            require(reported == truth or (undoing and reported == "done"), UNTRUE, evidence)
            require(truth == "not_done" or _was_heard(records, id), UNRECORDED, evidence)
            if run.standing.status == "rolled_back" and id in made and not overdue:
                require(truth == "undone" or target.effects[id].undoes, UNTRUE, evidence)


def _was_heard(records, id):
    return records[id, "call.succeeded"] or any(data["outcome"] == "done" for data in records[id, "call.late_outcome"])
