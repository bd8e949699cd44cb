"""Whoever can write to the executor's topic still cannot start a call. Embedded mode has no such topic."""

import base64
import time

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import json
from msgspec.structs import replace

from checkrein.messages import ApprovalSettled, ApprovalWanted, Permit, inbox_topic
from checkrein.trust.demands import Demand
from checkrein.trust.permits import sign_permit
from tests.e2e.api import codes, only_on_kafka, paid
from tests.world import call

pytestmark = only_on_kafka


@pytest.fixture
def key(platform):
    """The key that these tests made for their approval service."""
    [approval] = platform.processes["approval"]
    return Ed25519PrivateKey.from_private_bytes(base64.b64decode(approval.env["CHECKREIN_PERMIT_KEY"]))


def overheard(topics, service, kind, approval):
    """The message about this approval that went to a service's topic."""
    wanted = {"message": kind.__struct_config__.tag, "approval_id": approval["id"]}
    values = [each.value for each in topics.records(inbox_topic(service)) if approval["id"] in repr(each.value)]
    return next(json.decode(each, type=kind) for each in values if wanted.items() <= json.decode(each).items())


def unsigned(topics, approval):
    """The permit that this approval would give, but for its signature."""
    return Permit(approval["digest"], overheard(topics, "approval", ApprovalWanted, approval).demand, time.time() + 600)


def present(topics, approval, permit):
    request = overheard(topics, "approval", ApprovalWanted, approval)
    settled = ApprovalSettled(request.subject, request.approval_id, request.call_id, "approved", permit=permit)
    topics.send(inbox_topic("executor"), json.encode(settled), [], key=approval["run_id"].encode())


def refusals(api, run, count=1):
    return [each["cause"] for each in api.records(run, "permit.refused", count)]


def test_a_genuine_permit_on_the_topic_runs_its_call_once(api, topics, key, world, order):
    run = api.start(call("reimburse", order_id=order, amount=50))
    approval = api.pending(run)
    permit = sign_permit(unsigned(topics, approval), key)
    for _ in range(2):
        present(topics, approval, permit)
    api.finish(run)

    assert paid(world, order) == [50]


def test_a_forged_permit_runs_nothing_and_spoils_nothing(api, topics, key, world, order):
    run = api.start(call("reimburse", order_id=order, amount=200))
    approval = api.pending(run)
    wanted = unsigned(topics, approval)
    forgeries = [
        wanted,
        sign_permit(wanted, Ed25519PrivateKey.generate()),
        replace(sign_permit(replace(wanted, expires_at=1.0), key), expires_at=wanted.expires_at),
        replace(sign_permit(replace(wanted, demand=Demand("review")), key), demand=wanted.demand),
    ]
    for forgery in forgeries:
        present(topics, approval, forgery)

    assert refusals(api, run, 4) == ["it is not signed with the approval service's key"] * 4
    assert paid(world, order) == []
    api.approve(run, "fiona")
    api.finish(run)
    assert paid(world, order) == [200]


@pytest.mark.parametrize("permit", ["expired", "missing"])
def test_an_expired_or_missing_permit_runs_nothing(api, topics, key, world, order, permit):
    run = api.start(call("reimburse", order_id=order, amount=50))
    approval = api.pending(run)
    expired = sign_permit(replace(unsigned(topics, approval), expires_at=time.time() - 1), key)
    present(topics, approval, expired if permit == "expired" else None)
    api.finish(run)

    assert codes(world.told(order)) == ["approval_expired"]
    assert paid(world, order) == []


def test_a_spent_permit_runs_neither_its_own_call_nor_the_same_call_again(api, topics, world, order):
    small = call("reimburse", order_id=order, amount=50)
    run = api.start(small, small)
    first = api.approve(run)
    second = api.pending(run)
    spent = overheard(topics, "executor", ApprovalSettled, first).permit
    present(topics, first, spent)
    present(topics, second, spent)

    assert refusals(api, run) == ["it is for another call"]
    api.reject(run)
    api.finish(run)
    assert paid(world, order) == [50]


def test_a_permit_aimed_at_another_run_runs_nothing(api, topics, world, order):
    approved, run = (api.start(call("reimburse", order_id=order, amount=amount)) for amount in (1, 99))
    first, target = api.approve(approved), api.pending(run)
    api.finish(approved)
    permit = overheard(topics, "executor", ApprovalSettled, first).permit
    present(topics, target, permit)
    present(topics, target, replace(permit, digest=target["digest"]))

    assert refusals(api, run, 2) == ["it is for another call", "it is not signed with the approval service's key"]
    assert paid(world, order) == [1]


def test_a_genuine_permit_that_met_less_than_the_rules_ask_runs_nothing(api, topics, key, world, order):
    run = api.start(call("reimburse", order_id=order, amount=900))
    approval = api.pending(run)
    wanted = unsigned(topics, approval)
    for less in (replace(wanted.demand, level="review"), Demand("strict"), Demand("confirm")):
        present(topics, approval, sign_permit(replace(wanted, demand=less), key))

    assert refusals(api, run, 3) == ["it meets less than was asked for"] * 3
    assert paid(world, order) == []
