"""The simulation can fail: take a guard out of the product, and the target sees a write twice."""

import asyncio
import inspect
import textwrap

import pytest

from checkrein.shell import store
from checkrein.shell.loop import Shell
from checkrein.shell.state import Letter
from checkrein_executor import approvals, ledger, machine
from tests.simulation.promises import CALL_TWICE
from tests.simulation.reckoning import FAULTY
from tests.simulation.world import simulate

MAX_SEEDS = 1500


def rewrite(monkeypatch, module, name, guard, replacement):
    """Swap a function for a copy of itself, in whose source the guard is replaced."""
    source = textwrap.dedent(inspect.getsource(getattr(module, name)))
    assert source.count(guard) == 1, f"{name} no longer holds `{guard}`. Tell this test where the guard is now."
    defined = {}
    exec(source.replace(guard, replacement), vars(module), defined)
    monkeypatch.setattr(module, name, defined[name])


def remove_duplicate_check(monkeypatch):
    rewrite(monkeypatch, machine, "decide", " if turn == ledger.turn + 1 and not ledger.calls:", ":")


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
                if not isinstance(work, Letter):
                    batch.work.remove((service, key, work))
                    shell._busy[key] += 1
                    shell._tasks.add(asyncio.create_task(shell._perform(service, key, work)))
            await real_commit(batch)

        shell.store.commit = commit

    monkeypatch.setattr(Shell, "__init__", init)


def remove_single_use_of_permits(monkeypatch):
    rewrite(monkeypatch, approvals, "hear", ' or call.status != "awaiting"', "")
    monkeypatch.setitem(ledger.MOVES, "settled", {"ready", "settled"})


@pytest.mark.parametrize(
    "remove", [remove_duplicate_check, remove_fence, remove_intent_before_sending, remove_single_use_of_permits]
)
def test_a_write_arrives_twice_without_this_guard(remove, monkeypatch):
    with monkeypatch.context() as patches:
        remove(patches)
        stories = map(simulate, range(MAX_SEEDS))
        story = next((each for each in stories if CALL_TWICE in each.broken and FAULTY not in each.broken), None)
    assert story, f"no write arrived twice in {MAX_SEEDS} seeds"
    assert f"python -m tests.simulation --seed {story.seed}" in story.verdict()
    assert not simulate(story.seed).broken, "the same seed must pass with the guard in place"
