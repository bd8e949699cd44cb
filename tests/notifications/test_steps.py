"""What the state machine does about deliveries, with plain values."""

import random

import pytest

from checkrein.config.schema import Config
from checkrein.messages import ApprovalWanted, Subject
from checkrein.shell.step import Due, Orphaned, Step, encode
from checkrein.trust.demands import Demand
from checkrein_approval import machine
from checkrein_approval.desk import Desk
from checkrein_approval.notifying.deliveries import MAX_PAUSE_SECONDS, Attempted
from checkrein_approval.state import Delivery
from checkrein_approval.tables import TABLES

CHAT = Config(notifications={"chat": {"webhook": {"url": "http://127.0.0.1/", "body": {}}}})


def wanted(**fields):
    subject = Subject("run", "default", "shop", "support", "0" * 32)
    return ApprovalWanted(subject, "approval", "call", "refund", "1", {}, Demand("review"), 1e6, **fields)


@pytest.fixture
def decide():
    rows = {}

    def decide(message, config=CHAT, now=0, worker="first", has_room=True):
        step = Step(TABLES, rows.get, random.Random(0), now=now, worker=worker, has_room=has_room)
        machine.decide(Desk(step, config, key=None), message)
        rows.update({key: encode(state) for key, state in step.states.items()})
        return step

    return decide


def deliveries(step):
    return [state for state in step.states.values() if isinstance(state, Delivery)]


def test_with_nothing_configured_an_event_adds_no_row_message_or_work(decide):
    step = decide(wanted(), Config())
    assert (deliveries(step), [to for to, _ in step.messages], step.work) == ([], ["audit"], [])


def test_a_request_that_is_withdrawn_at_once_calls_nobody(decide):
    [delivery] = deliveries(decide(wanted(withdrawn=True)))
    step = decide(Due(Delivery, delivery.id))
    assert (step.work, len(step.deleted)) == ([], 1)


def test_a_full_process_leaves_a_delivery_waiting(decide):
    [delivery] = deliveries(decide(wanted()))
    full = decide(Due(Delivery, delivery.id), has_room=False)
    [waiting] = deliveries(full)
    assert (full.work, waiting.owner()) == ([], None)
    assert len(decide(Due(Delivery, delivery.id), now=waiting.due_at()).work) == 1


def test_a_former_workers_failure_does_not_disturb_its_successor(decide):
    [delivery] = deliveries(decide(wanted()))
    decide(Due(Delivery, delivery.id))
    decide(Orphaned(Delivery, delivery.id, "first"), now=10, worker="second")
    assert len(decide(Due(Delivery, delivery.id), now=20, worker="second").work) == 1
    [delivery] = deliveries(decide(Attempted(delivery.id, "first", "late"), now=21))
    assert delivery.owner() == "second"


def test_pauses_grow_to_their_limit_and_end_after_a_day(decide):
    [delivery] = deliveries(decide(wanted()))
    pauses = []
    while (step := decide(Due(Delivery, delivery.id), now=delivery.due_at())) and not step.deleted:
        [delivery] = deliveries(decide(Attempted(delivery.id, "first", "refused"), now=step.now))
        pauses.append(delivery.due_at() - step.now)
    assert pauses[0] < 1
    assert max(pauses) == pytest.approx(MAX_PAUSE_SECONDS)
    assert (step.now, [record.type for _, record in step.messages]) == (86_400, ["delivery.abandoned"])
