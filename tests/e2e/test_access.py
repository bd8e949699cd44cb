"""Every caller is known, needs a role, and stays within their tenant."""

import pytest

from tests.e2e.api import body, problem, state
from tests.world import HANG_UP, call


@pytest.mark.parametrize("path", ["/v1/runs", "/v1/approvals", "/v1/calls", "/v1/dead-letters"])
def test_each_service_refuses_a_missing_or_wrong_token(api, path):
    anonymous = api.get(path)

    problem(anonymous, 401)
    assert anonymous.headers["WWW-Authenticate"].startswith("Bearer")
    problem(api.ask("nobody", "GET", path), 401)


def test_only_a_requester_starts_a_run(api, world, order):
    for who in ("maria", "ops", "auditor"):
        problem(api.submit("Hello.", who=who), 403)

    assert world.model_requests(order) == []


def test_only_an_operator_steers_and_resolves(api, world, order):
    world.plan(order, "email", HANG_UP)
    run = api.start(call("email", order_id=order))
    unknown = api.unknown(run)

    for who in ("shop", "maria", "auditor"):
        problem(api.steer(run, "rollback", who), 403)
        problem(api.steer(run, "resume", who), 403)
        problem(api.resolve(unknown, "done", who), 403)
    problem(api.ask("shop", "GET", "/v1/calls"), 403)
    assert api.unknown(run) == unknown


@pytest.mark.parametrize("stranger", ["kiosk", "rival"], ids=["another requester", "another tenant"])
def test_a_run_does_not_exist_for_a_stranger(api, order, stranger):
    run = api.start(call("refund", order_id=order))
    approval = api.pending(run)
    api.recorded(run, "run.started")

    for path in (f"/v1/runs/{run['id']}", f"/v1/runs/{run['id']}/timeline", f"/v1/approvals/{approval['id']}"):
        problem(api.ask(stranger, "GET", path), 404)
    problem(api.steer(run, "cancel", stranger), 404)
    assert run["id"] not in [each["id"] for each in api.items(stranger, "/v1/runs")]
    assert api.items(stranger, "/v1/approvals", run_id=run["id"]) == []
    assert state(api.read(run, wait=30)) == ("waiting", "approval")


def test_another_tenant_cannot_decide_resolve_or_roll_back(api, world, order):
    world.plan(order, "email", HANG_UP)
    run = api.start(call("email", order_id=order), call("refund", order_id=order))
    unknown = api.unknown(run)

    assert unknown not in api.items("rival", "/v1/calls")
    problem(api.resolve(unknown, "done", "rival"), 404)
    problem(api.steer(run, "rollback", "rival"), 404)

    body(api.resolve(unknown, "done"))
    problem(api.decide(api.pending(run), "approve", "rival"), 404)
    assert api.pending(run)["votes"] == []
    assert world.actions(order) == ["email"]
