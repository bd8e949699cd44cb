"""The simulation can fail: take a guard out of the product, and the target sees what it should not."""

import asyncio
import inspect
import textwrap

import pytest

from checkrein.shell import brakes, store
from checkrein.shell.loop import Shell
from checkrein.shell.state import Mailbag
from checkrein.shell.step import Step
from checkrein_approval import state, votes
from checkrein_executor import gate, ledger, machine
from checkrein_executor.checks import caps
from checkrein_executor.lifecycle import approvals, attempts
from tests.simulation.brakes import CROWDED, LEFT_OVER, OVER_CAP, STOPPED
from tests.simulation.policy import FORBIDDEN, UNAPPROVED, UNCONFIRMED, UNREAD
from tests.simulation.promises import ARGUMENTS_TWICE, CALL_TWICE
from tests.simulation.reckoning import FAULTY
from tests.simulation.world import simulate

MAX_SEEDS = 1500


def rewrite(monkeypatch, owner, name, guard, replacement):
    """Swap a function for a copy of itself, in whose source the guard is replaced."""
    source = textwrap.dedent(inspect.getsource(getattr(owner, name)))
    assert source.count(guard) == 1, f"{name} no longer holds `{guard}`. Tell this test where the guard is now."
    defined = {}
    exec(source.replace(guard, replacement), vars(inspect.getmodule(owner)), defined)
    monkeypatch.setattr(owner, name, defined[name])


def remove_duplicate_check(monkeypatch):
    rewrite(monkeypatch, machine, "_decide_for_run", " if turn == ledger.turn + 1 and not ledger.calls:", ":")


def remove_fence(monkeypatch):
    guard = 'case((new.revision - table.c.revision == literal_column("1"), new.revision))'
    rewrite(monkeypatch, store, "_fenced_upsert", guard, "new.revision")


def remove_intent_before_sending(monkeypatch):
    """The work of a batch starts as soon as it is decided. Letters still wait for the commit."""
    real_init = Shell.__init__

    def init(shell, *arguments, **options):
        real_init(shell, *arguments, **options)
        real_commit = shell.store.commit

        async def commit(batch):
            for service, key, work in [each for each in batch.work if each[0].name == "executor"]:
                if not isinstance(work, Mailbag):
                    batch.work.remove((service, key, work))
                    shell._busy[key] += 1
                    shell._tasks.add(asyncio.create_task(shell._perform(service, key, work, None)))
            await real_commit(batch)

        shell.store.commit = commit

    monkeypatch.setattr(Shell, "__init__", init)


def remove_single_use_of_permits(monkeypatch):
    rewrite(monkeypatch, approvals, "hear", ' or call.status != "awaiting"', "")
    monkeypatch.setitem(ledger.MOVES, "settled", {"ready", "settled"})


def remove_second_reading_of_facts(monkeypatch):
    rewrite(monkeypatch, attempts, "try_to_start", 'call.status != "checking"', "False")


def remove_denial_after_a_wait(monkeypatch):
    guard = "    if isinstance(requirements, Denial):"
    rewrite(monkeypatch, gate.Gate, "_check_policy", guard, f"    if call.permits:\n        return 'go'\n{guard}")


def remove_one_vote_for_each_person(monkeypatch):
    monkeypatch.setattr(votes, "_is_repeat", lambda *arguments: False)


def remove_ban_on_own_requests(monkeypatch):
    rewrite(monkeypatch, votes, "_unentitled", "person(voter.name) == person(requester)", "False")


def remove_wait_for_escalation(monkeypatch):
    rewrite(monkeypatch, state.StoredApproval, "stand_ins", " if self.escalated else ()", "")


def remove_confirmation_of_edits(monkeypatch):
    rewrite(monkeypatch, approvals, "_edit", "dict(arguments), []", "dict(arguments), call.permits")


def remove_reliance_on_the_stops(monkeypatch):
    monkeypatch.setattr(Step, "rely_on", lambda *arguments: None)


def remove_counting_from_the_intent(monkeypatch):
    rewrite(monkeypatch, caps, "settle", 'not in ("not_done", "undone")', '== "done"')


def remove_count_of_slots(monkeypatch):
    rewrite(monkeypatch, brakes.Brakes, "_free_at", "brake.in_use >= terms.concurrency", "False")


def remove_giving_back_of_slots(monkeypatch):
    rewrite(monkeypatch, brakes.Brakes, "leave", "brake.in_use -= slot.is_place", "pass")


def remove_family_from_repeats(monkeypatch):
    rewrite(monkeypatch, gate, "_check_repeat", "family(step, ledger)", "[ledger]")


@pytest.mark.parametrize(
    ("remove", "promise", "likely_seed"),
    [
        (remove_duplicate_check, CALL_TWICE, 35),
        (remove_fence, CALL_TWICE, 35),
        (remove_intent_before_sending, CALL_TWICE, 2),
        (remove_single_use_of_permits, CALL_TWICE, 115),
        (remove_second_reading_of_facts, UNREAD, 15),
        (remove_denial_after_a_wait, FORBIDDEN, 277),
        (remove_one_vote_for_each_person, UNAPPROVED, 73),
        (remove_ban_on_own_requests, UNAPPROVED, 15),
        (remove_wait_for_escalation, UNAPPROVED, 17),
        (remove_confirmation_of_edits, UNCONFIRMED, 13),
        (remove_reliance_on_the_stops, STOPPED, 77),
        (remove_counting_from_the_intent, OVER_CAP, 336),
        (remove_count_of_slots, CROWDED, 0),
        (remove_giving_back_of_slots, LEFT_OVER, 0),
        (remove_family_from_repeats, ARGUMENTS_TWICE, 15),
    ],
)
def test_a_promise_breaks_without_this_guard(remove, promise, likely_seed, monkeypatch):
    """`likely_seed` only shortens the search."""
    with monkeypatch.context() as patches:
        remove(patches)
        stories = map(simulate, (likely_seed, *range(MAX_SEEDS)))
        story = next((each for each in stories if promise in each.broken and FAULTY not in each.broken), None)
    assert story, f"the promise held in {MAX_SEEDS} seeds"
    assert f"python -m tests.simulation --seed {story.seed}" in story.verdict()
    assert not simulate(story.seed).broken, "the same seed must pass with the guard in place"
