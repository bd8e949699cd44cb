"""Some 150 seeds keep every promise, reach what they are meant to, and replay exactly."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from tests.simulation.faults import CHANCES
from tests.simulation.world import simulate

# 153 and 219 reach rare situations. The higher ones have found faults, 8703 a retry due at its neighbour's turn.
SEEDS = (*range(150), 153, 219, 3723, 5662, 6739, 8703)

SITUATIONS = (
    "shape: embedded",
    "shape: split",
    "shape: whole replicas",
    "a process thaws after its lease ran out",
    "the fence refuses a stale write",
    "an Idempotency-Key is repeated",
    "a switch of stops refuses a stale intent",
    "in line: model",
    "in line: model breaker",
    "in line: principal",
    "in line: stop",
    "in line: tool",
    "in line: tool breaker",
    "arrival: after an escalation",
    "arrival: confirmed",
    "arrival: edited down",
    "arrival: edited up",
    "arrival: reclaim",
    "arrival: with 1 of risk",
    "arrival: with 2 of finance",
    "a reader of facts stops",
    "end: cancelled",
    "end: completed",
    "end: rolled_back",
    "end: needs_attention undo_failed",
    "end: needs_attention unknown_outcome",
    "end of a sub-agent: cancelled",
    "end of a sub-agent: completed",
    "end of a sub-agent: rolled_back",
    "record: approval.withdrawn",
    "record: call.late_outcome",
    "record: call.refused already_done",
    "record: call.refused approval_expired",
    "record: call.refused cap_reached",
    "record: call.refused denied",
    "record: call.refused rejected",
    "record: call.refused tool_closed",
    "record: call.resolved operator",
    "record: call.resolved probe",
    "record: fact.failed",
    "record: permit.refused",
    "record: run.resumed operator",
)


@pytest.fixture(scope="module")
def stories():
    return [simulate(seed) for seed in SEEDS]


def test_every_seed_keeps_every_promise(stories):
    verdicts = [story.verdict() for story in stories if story.broken]
    assert not verdicts, "\n".join(verdicts)


def test_the_seeds_reach_every_fault_and_situation(stories):
    reached = sum((story.reached for story in stories), Counter())
    wanted = (*SITUATIONS, *(f"fault: {name}" for name in CHANCES))
    assert [name for name in wanted if not reached[name]] == []


def test_a_seed_tells_the_same_story_whatever_ran_before_it(stories):
    for story in reversed(stories[:30]):
        assert simulate(story.seed).events == story.events


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_command_replays_a_seed_exactly(stories, hash_seed, pytestconfig):
    story = max(stories, key=lambda each: len(each.events))
    replay = subprocess.run(
        [sys.executable, "-m", "tests.simulation", "--seed", str(story.seed)],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
    )
    assert (replay.stdout, replay.stderr) == (f"{story}\nSeed {story.seed} kept every promise.\n", "")
    assert replay.returncode == 0
