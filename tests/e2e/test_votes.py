"""A call runs once enough different people of the right roles agree, and a confirmation is none of them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.api import body, codes, paid, problem, voters
from tests.world import call

TWENTY = [f"voter-{number}" for number in range(20)]


def race(api, approval, ballots):
    """Send each (person, decision) at the same moment, and return the people whose vote was taken."""
    start = threading.Barrier(len(ballots))

    def vote(who, decision):
        start.wait()
        return api.decide(approval, decision, who).status_code

    with ThreadPoolExecutor(len(ballots)) as pool:
        statuses = list(pool.map(lambda ballot: vote(*ballot), ballots))
    assert set(statuses) <= {200, 409}
    return [who for (who, _), status in zip(ballots, statuses, strict=True) if status == 200]


def settlements(api, run, status):
    recorded = api.recorded(run, f"approval.{status}", "run.completed")
    return [each for each in recorded if each in ("approval.approved", "approval.rejected")]


def test_twenty_racing_votes_for_and_against_settle_once(api, world, order):
    run = api.start(call("reimburse", order_id=order, amount=50))
    approval, ballots = api.pending(run), dict(zip(TWENTY, ["approve", "reject"] * 10, strict=True))
    [winner] = race(api, approval, ballots.items())
    api.finish(run)

    status, payments = {"approve": ("approved", [50]), "reject": ("rejected", [])}[ballots[winner]]
    approval = api.reread(approval)
    assert (approval["status"], voters(approval), paid(world, order)) == (status, [winner], payments)
    assert settlements(api, run, status) == [f"approval.{status}"]


def test_twenty_racing_approvals_fill_a_quorum_once(api, world, order):
    run = api.start(call("write_off", order_id=order, amount=70))
    approval = api.pending(run)
    counted = race(api, approval, [(who, "approve") for who in TWENTY])
    api.finish(run)

    assert len(counted) == 2
    assert sorted(voters(api.reread(approval))) == sorted(counted)
    assert settlements(api, run, "approved") == ["approval.approved"]
    assert paid(world, order) == [70]


def test_one_person_voting_again_and_again_is_one_vote(api, world, order):
    run = api.start(call("write_off", order_id=order, amount=70))
    race(api, api.pending(run), [("fiona", "approve")] * 20)
    approval = api.approve(run, "fiona", comment="Really", arguments={"amount": 70.0, "order_id": order})

    assert (approval["status"], voters(approval), paid(world, order)) == ("pending", ["fiona"], [])
    assert voters(api.approve(run, "frank")) == ["fiona", "frank"]
    api.finish(run)
    assert paid(world, order) == [70]


def test_deciding_takes_the_required_role_and_the_approver_role(api, world, order):
    run = api.start(call("reimburse", order_id=order, amount=200))
    approval = api.pending(run)

    for decision in ("approve", "reject"):
        assert "finance" in problem(api.decide(approval, decision, "maria"), 403)
        assert "approver" in problem(api.decide(approval, decision, "intern"), 403)
    assert voters(api.approve(run, "fiona")) == ["fiona"]
    api.finish(run)
    assert paid(world, order) == [200]


def test_two_rules_with_different_approvers_both_apply(api, world, order):
    run = api.start(call("reimburse", order_id=order, amount=200, account=1))

    assert [api.approve(run, who)["status"] for who in ("fiona", "frank")] == ["pending"] * 2
    assert paid(world, order) == []
    assert api.approve(run, "lena")["status"] == "approved"
    api.finish(run)
    assert paid(world, order) == [200]


@pytest.mark.parametrize("who", ["frank", "fiona"], ids=["another person", "a change of mind"])
def test_one_rejection_settles_a_quorum_and_its_comment_reaches_the_model(api, world, order, who):
    run = api.start(call("write_off", order_id=order, amount=70))
    approval = api.approve(run, "fiona", comment="Fine by me")

    assert api.reject(run, who, comment="The invoice is still open")["status"] == "rejected"
    problem(api.decide(approval, "approve", "voter-0"), 409)
    api.finish(run)
    [told] = world.told(order)
    assert (told["error"]["code"], paid(world, order)) == ("rejected", [])
    assert told["error"]["message"].endswith("The invoice is still open")


def test_only_the_requester_confirms(api, world, order):
    run = api.start(call("cancel_order", order_id=order, amount=5))
    [confirmation] = api.items("shop", "/v1/approvals", run_id=run["id"], wait=30)

    assert confirmation["level"] == "confirm"
    for who in ("maria", "omar", "ops", "kiosk"):
        problem(api.decide(confirmation, "approve", who), 403)
    assert paid(world, order) == []
    body(api.decide(confirmation, "approve", "shop"))
    api.finish(run)
    assert paid(world, order) == [5]


def test_a_declined_confirmation_troubles_no_approver(api, world, order):
    run = api.start(call("cancel_order", order_id=order, amount=200))
    api.reject(run, "shop")
    api.finish(run)

    assert [each["level"] for each in api.approvals(run)] == ["confirm"]
    assert (codes(world.told(order)), paid(world, order)) == (["rejected"], [])


def test_a_confirmation_never_stands_in_for_an_approver(api, world, order):
    run = api.start(call("cancel_order", order_id=order, amount=200), who="omar")
    assert api.approve(run, "omar")["level"] == "confirm"
    review = api.pending(run)

    assert (review["level"], review["votes"]) == ("review", [])
    assert body(api.decide(review, "approve", "omar"), 403)["code"] == "own_request"
    assert paid(world, order) == []
    api.approve(run)
    api.finish(run)
    assert paid(world, order) == [200]
