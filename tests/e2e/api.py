"""The platform as its users see it: plain HTTP, as one of the principals in checkrein.yaml."""

import time

import httpx
import pytest

from tests.world import script

PATIENCE_SECONDS = 45
POLL_SECONDS = 0.05
AT_REST = {"needs_attention", "completed", "failed", "cancelled", "rolled_back"}

only_on_kafka = pytest.mark.parametrize("platform", ["split"], indirect=True)
only_embedded = pytest.mark.parametrize("platform", ["embedded"], indirect=True)


def eventually(look, accept=bool):
    """Return the first thing that `look` finds and `accept` likes. Fails, showing the last one, if none comes."""
    __tracebackhide__ = True
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not accept(found := look()):
        if time.monotonic() > deadline:
            pytest.fail(f"still {found!r} after {PATIENCE_SECONDS} s")
        time.sleep(POLL_SECONDS)
    return found


def body(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status):
    """Return the detail of a refusal, which must be an RFC 9457 document."""
    document = body(response, status)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert document["status"] == status
    assert all(document[field] for field in ("type", "title", "code", "detail"))
    return document["detail"]


def state(run):
    return run["status"], run["reason"]


def effects(run):
    return [(effect["tool"], effect["outcome"]) for effect in run["effects"]]


def codes(results):
    """Reduce what the model was told to "ok" or an error code for each call."""
    return ["ok" if result["ok"] else result["error"]["code"] for result in results]


def voters(approval):
    return [vote["approver"] for vote in approval["votes"]]


def paid(world, order):
    """The amount of each payment that reached the target."""
    return [each.arguments.get("amount") for each in world.received(order, "pay")]


class Api(httpx.Client):
    """Scripts are keyed by `order` unless a test gives another key."""

    def __init__(self, url, order):
        super().__init__(base_url=url, timeout=PATIENCE_SECONDS + 5, trust_env=False)
        self._order = order

    def ask(self, who, method, path, headers=None, **options):
        authorization = {"Authorization": f"Bearer token-of-{who}"}
        return self.request(method, path, headers=authorization | (headers or {}), **options)

    def items(self, who, path, **query):
        """Read every page of a list."""
        page = body(self.ask(who, "GET", path, params=query))
        return page["items"] + (self.items(who, path, **query | {"after": page["next"]}) if page["next"] else [])

    def submit(self, *turns, agent="support", who="shop", key=None, headers=None, params=None, **fields):
        run = {"agent": agent, "input": script(*turns, key=key or self._order), **fields}
        return self.ask(who, "POST", "/v1/runs", headers, json=run, params=params)

    def start(self, *turns, **options):
        return body(self.submit(*turns, **options), 202)

    def run(self, *turns, **options):
        return self.finish(self.start(*turns, **options))

    def read(self, run, **query):
        return body(self.ask(run["requester"], "GET", f"/v1/runs/{run['id']}", params=query))

    def finish(self, run):
        """Wait until the run has ended or needs attention."""
        run = self.read(run, wait=PATIENCE_SECONDS, until="final")
        assert run["status"] in AT_REST, run
        return run

    def reach(self, run, status, reason=None):
        return eventually(lambda: self.read(run), lambda run: state(run) == (status, reason))

    def steer(self, run, action, who="ops", **fields):
        return self.ask(who, "POST", f"/v1/runs/{run['id']}/{action}", json=fields or None)

    def approvals(self, run, **query):
        return self.items("ops", "/v1/approvals", run_id=run["id"], **query)

    def pending(self, run):
        """Wait for the run's open approval."""
        [approval] = self.approvals(run, status="pending", wait=PATIENCE_SECONDS)
        return approval

    def decide(self, approval, decision, who="maria", **fields):
        ballot = {"decision": decision, "digest": approval["digest"], **fields}
        return self.ask(who, "POST", f"/v1/approvals/{approval['id']}/decision", json=ballot)

    def reread(self, approval):
        return body(self.ask("ops", "GET", f"/v1/approvals/{approval['id']}"))

    def approve(self, run, who="maria", **fields):
        return body(self.decide(self.pending(run), "approve", who, **fields))

    def reject(self, run, who="maria", **fields):
        return body(self.decide(self.pending(run), "reject", who, **fields))

    def edit(self, run, who="maria", **changes):
        return self.approve(run, who, arguments=self.pending(run)["arguments"] | changes)

    def unknown_calls(self, run):
        return [each for each in self.items("ops", "/v1/calls", status="unknown") if each["run_id"] == run["id"]]

    def unknown(self, run):
        """Wait until the run asks about a call's outcome, and return that call."""
        self.reach(run, "needs_attention", "unknown_outcome")
        [unknown] = self.unknown_calls(run)
        return unknown

    def resolve(self, unknown, outcome, who="ops", **fields):
        return self.ask(who, "POST", f"/v1/calls/{unknown['id']}/resolution", json={"outcome": outcome, **fields})

    def timeline(self, run, **query):
        return self.items("auditor", f"/v1/runs/{run['id']}/timeline", **query)

    def recorded(self, run, *awaited):
        """Wait for records of these types, since a timeline may lag, and return the types of all in order."""
        eventually(lambda: self.ask("auditor", "GET", f"/v1/runs/{run['id']}/timeline").is_success)
        return eventually(lambda: [each["type"] for each in self.timeline(run)], set(awaited).issubset)

    def records(self, run, kind, at_least=1):
        """Wait for records of this type, and return the data of each."""

        def look():
            return [each["data"] for each in self.timeline(run) if each["type"] == kind]

        return eventually(look, lambda found: len(found) >= at_least)
