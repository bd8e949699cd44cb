"""People who sign in at a real identity provider use the platform, beside principals with fixed tokens."""

import pytest

from deploy.local import Platform
from tests.e2e.api import body, eventually, problem
from tests.world import call


@pytest.fixture(scope="module")
def platform(config, variables, tmp_path_factory):
    with Platform(config, tmp_path_factory.mktemp("platform"), variables) as platform:
        yield platform
        assert "Traceback" not in platform.log("all")


@pytest.fixture
def signed_in(provider):
    return lambda person: {"Authorization": f"Bearer {provider.sign_in(person, 'urn:checkrein')}"}


def approve(api, approval, headers):
    ballot = {"decision": "approve", "digest": approval["digest"]}
    return api.post(f"/v1/approvals/{approval['id']}/decision", json=ballot, headers=headers)


def voters(approval):
    return [vote["approver"] for vote in approval["votes"]]


def test_a_person_who_signed_in_approves_a_refund(api, signed_in, world, order):
    run = api.start(call("refund", order_id=order))

    assert voters(body(approve(api, api.pending(run), signed_in("omar")))) == ["omar"]
    assert api.finish(run)["status"] == "completed"
    assert world.actions(order) == ["refund"]


def test_a_tenant_that_only_the_provider_names_finds_the_config_in_its_record(api, signed_in, order):
    ines = signed_in("ines")
    body(api.submit(call("refund", order_id=order), headers=ines), 202)

    def told():
        records = body(api.get("/v1/audit/records?type=config.loaded", headers=ines))["items"]
        return {each["stream"]: each["data"]["config"] for each in records}

    configs = eventually(told, lambda found: found.keys() == {"planner", "executor", "approval"})
    assert (configs["executor"]["tools"]["wire"]["quorum"], configs["executor"]["principals"]) == (2, {})


def test_a_group_that_the_config_does_not_list_grants_nothing(api, signed_in, world, order):
    run = api.start(call("refund", order_id=order))

    assert "needs the role" in problem(approve(api, api.pending(run), signed_in("guest")), 403)
    assert world.actions(order) == []


def test_nobody_approves_the_request_that_they_signed_in_to_make(api, signed_in, world, order):
    approval = api.pending(api.start(call("refund", order_id=order), headers=signed_in("omar")))

    assert "own request" in problem(approve(api, approval, signed_in("omar")), 403)
    assert world.actions(order) == []
    body(approve(api, approval, signed_in("maria")))
    assert eventually(lambda: world.actions(order)) == ["refund"]


def test_one_person_with_a_fixed_token_and_a_sign_in_is_one_voter(api, signed_in, world, order):
    run = api.start(call("wire", order_id=order))
    approval = api.pending(run)
    body(api.decide(approval, "approve", who="maria"))

    again = body(approve(api, approval, signed_in("maria")))
    assert (again["status"], voters(again), world.actions(order)) == ("pending", ["maria"], [])

    assert voters(body(approve(api, approval, signed_in("omar")))) == ["maria", "omar"]
    api.finish(run)
    assert world.actions(order) == ["wire"]


def test_the_tenant_claim_keeps_tenants_apart(api, signed_in, order):
    rival = signed_in("rival")
    ours, theirs = api.start(call("refund", order_id=order)), api.start("Hello.", headers=rival)

    assert (theirs["tenant"], theirs["requester"]) == ("other", "rival")
    problem(approve(api, api.pending(ours), rival), 404)
    problem(api.get(f"/v1/runs/{ours['id']}", headers=rival), 404)
    problem(api.ask("ops", "GET", f"/v1/runs/{theirs['id']}"), 404)


def test_a_token_that_the_provider_made_for_another_api_is_refused(api, provider):
    headers = {"Authorization": f"Bearer {provider.sign_in('omar', 'urn:payroll')}"}

    assert "audience" in problem(api.get("/v1/runs", headers=headers), 401)


def test_a_provider_that_is_down_stops_neither_the_start_nor_fixed_tokens(platform, api, provider, signed_in):
    omar = signed_in("omar")
    provider.kill()
    try:
        platform.kill("all")
        platform.start("all")
        cause = problem(api.get("/v1/runs", headers=omar), 503)
        assert f"cannot connect to {provider.issuer.removeprefix('http://')}" in cause
        assert "\n" not in cause
        assert api.run("Hello.")["status"] == "completed"
        problem(api.ask("nobody", "GET", "/v1/runs"), 401)
    finally:
        provider.start()
    eventually(lambda: api.get("/v1/runs", headers=omar).is_success)
