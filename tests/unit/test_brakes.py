"""Brakes by themselves, on a clock and a config that the test moves."""

import random

import pytest

from checkrein.config.brakes import Guarded
from checkrein.resources import Stop, moment
from checkrein.shell.brakes import Brake, Brakes, Ticket
from checkrein.shell.step import Due, Step, encode
from checkrein_executor.checks import stops
from checkrein_executor.tables import TABLES


class Bench:
    def __init__(self, **settings):
        self.now, self.settings, self.rows = 1000.0, Guarded(**settings), {}

    def step(self, action):
        step = Step(TABLES, self.rows.get, random.Random(len(self.rows)), now=self.now, worker="me", has_room=True)
        result = action(Brakes(step, lambda _: self.settings))
        self.rows |= {key: encode(state) for key, state in step.states.items()}
        return result

    def enter(self, waiter, tenant="default", slots=None):
        return self.step(lambda brakes: brakes.enter(["tool"], {} if slots is None else slots, waiter, tenant))

    def next_in_line(self, brake):
        ticket = self.step(lambda brakes: brakes.resolve(Due(Brake, brake)))
        return ticket.waiter if isinstance(ticket, Ticket) else None


@pytest.mark.parametrize("eased", [{"rate": "1/s"}, {}])
def test_a_deploy_that_eases_a_rate_frees_what_waits(eased):
    bench = Bench(rate="1/h")
    assert bench.enter("first") is None
    assert bench.enter("second").reason == "rate_limit"
    bench.now += 5
    assert bench.next_in_line("rate - tool") is None

    bench.settings = Guarded(**eased)
    assert bench.next_in_line("rate - tool") == "second"


def test_a_slot_that_was_not_used_does_not_count_against_the_rate():
    bench, slots = Bench(rate="1/h"), {}
    assert bench.enter("held for approval", slots=slots) is None
    bench.step(lambda brakes: brakes.leave(slots, unused="tool"))

    assert bench.enter("approved") is None
    assert bench.enter("another").reason == "rate_limit"


def test_one_tenants_failures_open_no_other_tenants_breaker():
    bench = Bench(breaker={"failures": 1})
    bench.step(lambda brakes: brakes.note("tool", "unlucky", answered=False))

    assert bench.enter("call", "unlucky").reason == "breaker"
    assert bench.enter("call", "default") is None


def test_an_open_breaker_lets_one_trial_through_in_each_pause():
    bench = Bench(breaker={"failures": 1, "pause": "10s"})
    bench.step(lambda brakes: brakes.note("tool", "default", answered=False))
    bench.now += 10

    assert [bench.enter(name) is None for name in ("trial", "next")] == [True, False]


def test_a_call_stays_held_when_the_stop_and_its_brake_were_read_at_different_instants():
    bench, stop = Bench(), Stop("all", "ops", moment(0), None)
    bench.step(lambda brakes: stops.wait_for(brakes, stop, "default", "call"))

    assert bench.next_in_line("stop default all") is None


def test_nobody_slips_in_between_a_waiters_being_called_and_its_going():
    bench = Bench(rate="1/s")
    assert [bench.enter(name) is None for name in ("first", "waiter")] == [True, False]
    bench.now += 2

    def race(brakes):
        brakes.resolve(Due(Brake, "rate - tool"))
        return [brakes.enter(["tool"], {}, name, "default") is None for name in ("neighbour", "waiter", "waiter")]

    assert bench.step(race) == [False, True, False]
