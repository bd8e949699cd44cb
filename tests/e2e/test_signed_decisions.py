"""An approval system's signed word counts as its person's vote: once, however late, and within the system's roles."""

import secrets
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from tests.e2e.api import body, eventually, paid, problem, voters
from tests.e2e.decisions import new_secret, signed
from tests.world import call

on_every_channel = pytest.mark.parametrize(
    ("platform", "deliver"), [("embedded", "http"), ("split", "http"), ("split", "kafka")], indirect=True
)


@pytest.fixture
def desk(variables):
    return partial(signed, variables["DESK_SECRET"])


@pytest.fixture
def deliver(request, api, desk):
    """Send decisions, and return the approval as it stands once they have all been heard."""

    def post(approval, *decisions):
        assert all(each.post(api).status_code < 500 for each in decisions)
        return api.reread(approval)

    def publish(approval, *decisions):
        # A topic gives no answer, so a stranger's decision goes last: its refusal shows in the timeline.
        stranger, run = secrets.token_hex(8), {"id": approval["run_id"]}
        for each in (*decisions, desk(approval, stranger)):
            each.publish(request.getfixturevalue("topics"))
        eventually(lambda: stranger in [each["approver"] for each in api.records(run, "approval.decision_refused")])
        return api.reread(approval)

    return {"http": post, "kafka": publish}[request.param]


@on_every_channel
def test_a_decision_signed_ten_minutes_ago_counts(api, desk, deliver, world, order):
    run = api.start(call("reimburse", order_id=order, amount=200))
    approval = api.pending(run)
    decided = deliver(approval, desk(approval, "fiona", age=timedelta(minutes=10), comment="Ticket 7"))
    api.finish(run)

    assert [(vote["approver"], vote["system"], vote["comment"]) for vote in decided["votes"]] == [
        ("fiona", "desk", "Ticket 7")
    ]
    assert paid(world, order) == [200]


@on_every_channel
def test_one_person_is_one_voter_whichever_channel_they_use(api, desk, deliver, world, order):
    run = api.start(call("write_off", order_id=order, amount=70))
    approval = api.approve(run, "fiona")
    approval = deliver(approval, *(desk(approval, name) for name in ("fiona", "Fiona", "fiona ", "\uff46iona")))

    assert (approval["status"], voters(approval), paid(world, order)) == ("pending", ["fiona"], [])
    assert voters(deliver(approval, desk(approval, "frank"))) == ["fiona", "frank"]
    api.finish(run)
    assert paid(world, order) == [70]


@on_every_channel
def test_a_replay_is_no_second_vote_here_or_on_the_same_call_made_again(api, desk, deliver, world, order):
    large = call("reimburse", order_id=order, amount=900)
    run = api.start(large, large)
    first = api.pending(run)
    fiona, frank = desk(first, "fiona"), desk(first, "frank")

    assert voters(deliver(first, fiona, fiona)) == voters(api.approve(run, "fiona")) == ["fiona"]
    assert deliver(first, frank)["status"] == "approved"
    assert deliver(api.pending(run), fiona, frank)["votes"] == []
    assert paid(world, order) == [900]


@on_every_channel
def test_a_forged_decision_never_counts(api, desk, deliver, world, order):
    approval = api.pending(api.start(call("reimburse", order_id=order, amount=50)))
    rejection, genuine = desk(approval, "fiona", "reject"), desk(approval, "fiona")
    forgeries = [
        signed(new_secret(), approval, "fiona"),
        replace(rejection, value=rejection.value.replace(b'"reject"', b'"approve"')),
        replace(genuine, headers=genuine.headers | {"webhook-id": "another"}),
        replace(genuine, headers=genuine.headers | {"webhook-timestamp": "9" * 30}),
        replace(genuine, headers=genuine.headers | {"webhook-signature": "v1,"}),
        replace(genuine, headers={}),
    ]

    assert deliver(approval, *forgeries)["votes"] == paid(world, order) == []


@on_every_channel
def test_a_system_vouches_for_no_role_beyond_its_own_or_the_persons(api, desk, deliver, world, order):
    run = api.start(call("reimburse", order_id=order, amount=200, account=1))
    approval = api.pending(run)

    assert deliver(approval, *(desk(approval, name) for name in ("lena", "maria", "intern", "nobody")))["votes"] == []
    assert voters(api.approve(run, "lena")) == ["lena"]
    assert paid(world, order) == []


@on_every_channel
def test_a_system_without_the_requester_role_confirms_nothing(api, desk, deliver, world, order):
    confirmation = api.pending(api.start(call("cancel_order", order_id=order, amount=5)))

    assert deliver(confirmation, desk(confirmation, "shop"))["votes"] == paid(world, order) == []


@on_every_channel
def test_another_tenants_system_decides_nothing(api, variables, deliver, world, order):
    approval = api.pending(api.start(call("reimburse", order_id=order, amount=50)))
    foreign = [signed(variables["RIVAL_DESK_SECRET"], approval, name) for name in ("rival", "fiona")]

    assert deliver(approval, *foreign)["votes"] == paid(world, order) == []


@on_every_channel
def test_a_signed_edit_is_judged_again(api, desk, deliver, world, order):
    run = api.start(call("reimburse", order_id=order, amount=50))
    approval = api.pending(run)
    edit = desk(approval, "fiona", arguments={"order_id": order, "amount": 900})

    assert deliver(approval, edit)["status"] == "superseded"
    revised = deliver(api.pending(run), edit)
    assert (revised["level"], revised["votes"], paid(world, order)) == ("strict", [], [])


def test_over_http_the_answer_says_what_became_of_a_decision(api, desk, variables, world, order):
    run = api.start(call("reimburse", order_id=order, amount=200))
    approval = api.pending(run)
    unentitled = desk(approval, "maria")

    assert "signature" in problem(signed(new_secret(), approval, "fiona").post(api), 401)
    assert "finance" in problem(unentitled.post(api), 403)
    assert body(unentitled.post(api), 409)["code"] == "replayed"
    assert "digest" in problem(desk(approval, "fiona", digest="0" * 64).post(api), 409)
    assert "data.decision" in problem(desk(approval, "fiona", "maybe").post(api), 422)
    problem(signed(variables["RIVAL_DESK_SECRET"], approval, "rival").post(api), 404)
    assert body(desk(approval, "fiona", "reject").post(api))["status"] == "rejected"
    problem(desk(approval, "frank").post(api), 409)
    api.finish(run)
    assert paid(world, order) == []
