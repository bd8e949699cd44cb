"""Every caller is known, needs a role, and stays within their tenant."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest

from checkrein.api.endpoints import ENDPOINTS
from tests.e2e.api import body, eventually, problem, state
from tests.e2e.decisions import signed
from tests.world import HANG_UP, call, script

HOLDERS = {"requester": "shop", "approver": "maria", "operator": "ops", "auditor": "auditor", "finance": "intern"}


class Things:
    """Makes something of the default tenant's for a route to act on, a new one each time."""

    def __init__(self, api, world, order, topics):
        self.api, self.world, self.order, self.topics = api, world, order, topics

    def nothing(self):
        return {"id": None}

    def stop_target(self):
        """An agent that calls no tool, so that a stop on it holds nothing."""
        return {"id": "agent:offline"}

    def tool(self):
        return {"id": "refund"}

    def model(self):
        return {"id": "default"}

    def agent_on_trial(self):
        return {"id": "trying"}

    def waiting_run(self):
        run = self.api.start(call("refund", order_id=self.order))
        self.api.recorded(run, "run.started")
        return self.api.reach(run, "waiting", "approval")

    def finished_run(self):
        return self.api.run(call("charge", order_id=self.order))

    def run_at_its_limit(self):
        return self.api.run(*(call("email", order_id=self.order, note=note) for note in "abc"), agent="few_rounds")

    def asking_run(self):
        run = self.api.start(call("ask_requester", question="Which?"), agent="personal")
        return self.api.reach(run, "waiting", "question")

    def note(self):
        self.api.run(call("save_memory", note="Likes tea"), agent="personal")
        return self.world.told(self.order)[0]["result"]

    def approval(self):
        return self.api.pending(self.api.start(call("refund", order_id=self.order)))

    def unknown_call(self):
        self.world.plan(self.order, "email", HANG_UP)
        return self.api.unknown(self.api.start(call("email", order_id=self.order)))

    def erasure(self):
        return body(self.api.ask("ops", "POST", "/v1/erasures", json={"values": ["nobody-at-all"]}), 202)

    def dead_letter(self):
        """Embedded mode has none."""
        if self.topics is None:
            return None
        place = self.topics.send("shop.returns", b"{")

        def look():
            letters = self.api.items("ops", "/v1/dead-letters")
            return [each for each in letters if (each["topic"], each["partition"], each["offset"]) == place]

        return eventually(look)[0]


@dataclass(frozen=True)
class Access:
    """Holders of `roles` get `status`, and every other role 403. `json` makes the body from the thing."""

    roles: str
    thing: Callable
    status: int = 200
    json: Callable = lambda thing: None


TOKEN_ROUTES = {
    "POST /v1/runs": Access("requester", Things.nothing, 202, lambda _: {"agent": "clerk", "input": script()}),
    "GET /v1/runs": Access("requester operator auditor", Things.waiting_run),
    "GET /v1/runs/{id}": Access("requester operator auditor", Things.waiting_run),
    "GET /v1/runs/{id}/timeline": Access("requester operator auditor", Things.waiting_run),
    "GET /v1/runs/{id}/events": Access("requester operator auditor", Things.finished_run),
    "POST /v1/runs/{id}/cancel": Access("requester operator", Things.waiting_run, 202),
    "POST /v1/runs/{id}/rollback": Access("operator", Things.finished_run, 202),
    "GET /v1/runs/{id}/rollback": Access("operator", Things.finished_run),
    "POST /v1/runs/{id}/resume": Access("operator", Things.run_at_its_limit, 202, lambda _: {"limits": {"rounds": 9}}),
    "POST /v1/runs/{id}/answer": Access("requester", Things.asking_run, 202, lambda _: {"text": "This."}),
    "GET /v1/memories": Access("requester operator auditor", Things.note),
    "DELETE /v1/memories/{id}": Access("requester operator", Things.note),
    "GET /v1/approvals": Access("requester approver operator auditor", Things.approval),
    "GET /v1/approvals/{id}": Access("requester approver operator auditor", Things.approval),
    "POST /v1/approvals/{id}/decision": Access(
        "approver", Things.approval, json=lambda approval: {"decision": "approve", "digest": approval["digest"]}
    ),
    "GET /v1/calls": Access("operator auditor", Things.unknown_call),
    "POST /v1/calls/{id}/resolution": Access("operator", Things.unknown_call, json=lambda _: {"outcome": "done"}),
    "GET /v1/erasures": Access("operator auditor", Things.erasure),
    "GET /v1/erasures/{id}": Access("operator auditor", Things.erasure),
    "GET /v1/dead-letters": Access("operator auditor", Things.dead_letter),
    "GET /v1/dead-letters/{id}": Access("operator", Things.dead_letter),
    "POST /v1/dead-letters/{id}/redrive": Access("operator", Things.dead_letter, 202),
}
# These act on the caller's own tenant, and name nothing that another could ask for. tests/brakes keeps tenants apart.
TENANT_ROUTES = {
    "POST /v1/runs/bulk": Access("operator", Things.nothing, json=lambda _: {"action": "cancel"}),
    "GET /v1/usage": Access("requester operator auditor", Things.nothing),
    "GET /v1/tools": Access("requester", Things.nothing),
    "POST /v1/calls": Access(
        "requester", Things.nothing, 202, lambda _: {"tool": "get_order", "arguments": {"order_id": "any"}}
    ),
    "GET /v1/me": Access("requester approver operator auditor", Things.nothing),
    "GET /v1/inbox": Access("requester approver", Things.nothing),
    "GET /v1/agents": Access("requester operator auditor", Things.nothing),
    "GET /v1/policies": Access("operator auditor", Things.nothing),
    "GET /v1/trends/runs": Access("operator auditor", Things.nothing),
    "GET /v1/trends/refusals": Access("operator auditor", Things.nothing),
    "GET /v1/trends/approvals": Access("operator auditor", Things.nothing),
    "GET /v1/breakers/tools": Access("operator auditor", Things.nothing),
    "GET /v1/breakers/models": Access("operator auditor", Things.nothing),
    "DELETE /v1/breakers/tools/{id}": Access("operator", Things.tool),
    "DELETE /v1/breakers/models/{id}": Access("operator", Things.model),
    "GET /v1/audit/records": Access("auditor", Things.nothing),
    "GET /v1/audit/export": Access("auditor", Things.nothing),
    "GET /v1/audit/chain": Access("auditor", Things.nothing),
    "GET /v1/canaries": Access("operator auditor", Things.nothing),
    "POST /v1/canaries/{id}/promote": Access("operator", Things.agent_on_trial),
    "POST /v1/canaries/{id}/withdraw": Access("operator", Things.agent_on_trial),
    "POST /v1/audit/pseudonyms": Access("auditor", Things.nothing, json=lambda _: {"value": "a@example.com"}),
    "POST /v1/erasures": Access("operator", Things.nothing, 202, lambda _: {"values": ["nobody-at-all"]}),
    "GET /v1/stops": Access("operator auditor", Things.nothing),
    "PUT /v1/stops/{id}": Access("operator", Things.stop_target),
    "DELETE /v1/stops/{id}": Access("operator", Things.stop_target),
}
SIGNED_ROUTES = {"POST /v1/decisions"}


@pytest.fixture
def things(request, platform, api, world, order):
    return Things(api, world, order, None if "all" in platform.processes else request.getfixturevalue("topics"))


def test_every_route_is_in_the_table(api):
    paths = body(api.get("/openapi.json"))["paths"]
    described = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}

    assert described == {f"{each.method} {each.path}" for each in ENDPOINTS}
    assert described == {*TOKEN_ROUTES, *TENANT_ROUTES, *SIGNED_ROUTES}


@pytest.mark.parametrize("route", TOKEN_ROUTES)
def test_a_route_serves_its_roles_within_their_tenant_and_nobody_else(api, things, world, order, route):
    access, (method, path) = TOKEN_ROUTES[route], route.split()
    thing = access.thing(things)
    is_list, actions = method == "GET" and "{id}" not in path, world.actions(order)

    def ask(who):
        url, json = path.format(id=thing["id"] if thing else "absent"), access.json(thing)
        return api.ask(who, method, url, json=json) if who else api.request(method, url, json=json)

    def is_listed_for(who):
        return (thing and thing["id"]) in [each["id"] for each in api.items(who, path)]

    for stranger in (None, "nobody"):
        refusal = ask(stranger)
        problem(refusal, 401)
        assert refusal.headers["WWW-Authenticate"].startswith("Bearer")
    for role in HOLDERS.keys() - access.roles.split():
        problem(ask(HOLDERS[role]), 403)
    if is_list:
        assert not is_listed_for("rival")
    elif "{id}" in path:
        problem(ask("rival"), 404)
    else:
        assert body(ask("rival"), access.status)["tenant"] == "other"
    assert world.actions(order) == actions

    for role in access.roles.split():
        if is_list:
            assert is_listed_for(HOLDERS[role]) == bool(thing)
        else:
            thing = thing if method == "GET" else access.thing(things)
            answer = ask(HOLDERS[role])
            assert answer.status_code == (access.status if thing else 404), answer.text


@pytest.mark.parametrize("route", TENANT_ROUTES)
def test_a_route_over_a_whole_tenant_serves_its_roles_and_nobody_else(api, things, route):
    access, (method, path) = TENANT_ROUTES[route], route.split()
    thing = access.thing(things)
    url, json = path.format(**thing), access.json(thing)

    problem(api.request(method, url, json=json), 401)
    problem(api.ask("nobody", method, url, json=json), 401)
    for role in HOLDERS.keys() - access.roles.split():
        problem(api.ask(HOLDERS[role], method, url, json=json), 403)
    for role in access.roles.split():
        assert api.ask(HOLDERS[role], method, url, json=json).status_code == access.status


@pytest.mark.parametrize("route", sorted(SIGNED_ROUTES))
def test_no_token_stands_in_for_a_signature(api, things, variables, route):
    approval, (method, path) = things.approval(), route.split()
    decision, foreign = signed(variables["DESK_SECRET"], approval, "maria"), variables["RIVAL_DESK_SECRET"]

    problem(api.request(method, path, content=decision.value), 401)
    for who in (*HOLDERS.values(), "rival"):
        problem(api.ask(who, method, path, content=decision.value), 401)
    problem(signed(foreign, approval, "rival").post(api), 404)
    assert api.reread(approval)["votes"] == []
    assert body(decision.post(api))["status"] == "approved"


def test_each_tenant_has_its_own_idempotency_keys(api, world, order):
    email, key = call("email", order_id=order), {"Idempotency-Key": order}
    ours, theirs, again = (api.run(email, who=who, headers=key) for who in ("shop", "rival", "shop"))

    assert ours["id"] == again["id"] != theirs["id"]
    assert (ours["tenant"], theirs["tenant"]) == ("default", "other")
    assert len({each.headers["Idempotency-Key"] for each in world.received(order)}) == len(world.actions(order)) == 2


def test_a_stranger_leaves_no_mark_on_an_approval(api, things):
    approval = things.approval()

    problem(api.decide(approval, "approve", "kiosk"), 403)
    body(api.decide(approval, "reject"))
    assert "approval.decision_refused" not in api.recorded({"id": approval["run_id"]}, "approval.rejected")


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
