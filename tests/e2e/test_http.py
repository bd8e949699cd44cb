"""The front door: starting a run exactly once, following it, reading it back, and being told what was wrong."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from checkrein.api.endpoints import ENDPOINTS
from tests.e2e.api import body, problem
from tests.world import HOLD, call

MILESTONES = [
    "run.started",
    "model.replied",
    "approval.requested",
    "approval.approved",
    "call.started",
    "call.succeeded",
    "model.replied",
    "run.completed",
]


def test_a_start_can_wait_for_the_result(api):
    run = api.start("Hello.", params={"wait": 30, "until": "final"}, context={"customer": 7})

    assert (run["status"], run["output"], run["context"]) == ("completed", "Hello.", {"customer": 7})
    assert (run["tenant"], run["agent"], run["cause"], run["effects"]) == ("default", "support", None, [])


def test_a_wait_that_runs_out_answers_with_the_run_as_it_is(api, world, order):
    world.plan(order, "model", HOLD)

    assert api.read(api.start("Hello."), wait=0.2)["status"] in ("queued", "running")


def test_one_idempotency_key_is_one_run_whether_quoted_or_bare(api, world, order):
    def start(key):
        return api.start(call("email", order_id=order), headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(8) as threads:
        racing = list(threads.map(start, [order, f'"{order}"'] * 4))
    run = api.finish(racing[0])

    assert {each["id"] for each in [*racing, start(order)]} == {run["id"]}
    assert world.actions(order) == ["email"]


def test_an_idempotency_key_cannot_be_reused_for_another_payload(api, order):
    api.start("Hello.", headers={"Idempotency-Key": order})

    assert "Idempotency-Key" in problem(api.submit("Goodbye.", headers={"Idempotency-Key": order}), 422)


def test_callers_do_not_share_idempotency_keys(api, order):
    runs = [api.start("Hello.", who=who, headers={"Idempotency-Key": order}) for who in ("shop", "kiosk", "rival")]

    assert len({run["id"] for run in runs}) == 3


def test_the_callers_trace_reaches_the_approval_the_model_and_the_target(api, world, order):
    trace_id = secrets.token_hex(16)
    run = api.start(call("refund", order_id=order), headers={"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01"})

    assert run["trace_id"] == api.approve(run)["trace_id"] == trace_id
    api.finish(run)
    requests = world.model_requests(order) + world.received(order)
    assert [each.headers["traceparent"].split("-")[1] for each in requests] == [trace_id] * 3


@pytest.mark.parametrize("traceparent", ["nonsense", f"00-{'0' * 32}-00f067aa0ba902b7-01"])
def test_an_invalid_traceparent_starts_a_new_trace(api, traceparent):
    trace_id = api.start("Hello.", headers={"traceparent": traceparent})["trace_id"]

    assert len(trace_id) == 32
    assert int(trace_id, 16) > 0


@pytest.fixture
def recorded(api, order):
    """An approved refund whose last record has reached the timeline."""
    run = api.start(call("refund", order_id=order))
    api.approve(run)
    api.finish(run)
    api.recorded(run, *MILESTONES)
    return run


def test_the_timeline_tells_the_whole_run_under_one_trace_without_gaps(api, recorded):
    records = api.timeline(recorded)

    assert {each["trace_id"] for each in records} == {recorded["trace_id"]}
    assert [each["type"] for each in records if each["type"] in MILESTONES] == MILESTONES
    for _, stream in groupby(sorted(records, key=lambda each: each["stream"]), key=lambda each: each["stream"]):
        numbers = [each["number"] for each in stream]
        assert numbers == list(range(1, len(numbers) + 1))


def test_a_timeline_reads_the_same_in_pages(api, recorded):
    assert api.timeline(recorded, limit=2) == api.timeline(recorded)


def test_runs_are_listed_newest_first_in_pages_and_by_filter(api):
    started = [api.run("Hello.", who="kiosk", agent="clerk")["id"] for _ in range(5)]
    first_page = body(api.ask("kiosk", "GET", "/v1/runs", params={"limit": 2}))
    listed = api.items("kiosk", "/v1/runs", limit=2, agent="clerk", status="completed")

    assert [run["id"] for run in first_page["items"]] == started[::-1][:2]
    assert [run["id"] for run in listed] == started[::-1]
    assert api.items("kiosk", "/v1/runs", agent="clerk", status="failed") == []
    assert api.items("kiosk", "/v1/runs", agent="clerk", reason="round_limit") == []


def test_approvals_are_listed_oldest_first_in_pages(api, order):
    run = api.start(*(call("refund", order_id=order, amount=amount) for amount in (1, 2, 3)))
    rejected = [api.reject(run) for _ in range(3)]

    assert api.approvals(run, limit=1) == rejected


@pytest.mark.parametrize(
    ("content", "status", "culprit"),
    [
        pytest.param(b'{"agent": ', 400, "JSON", id="broken JSON"),
        pytest.param(b"\xff\xfe", 400, "UTF-8", id="binary"),
        pytest.param(b"[" * 100_000, 400, "nested", id="deep"),
        pytest.param(b'{"agent": "support", "input": "\\ud800"}', 400, "UTF-8", id="surrogate"),
        pytest.param(b'{"agent": "support"}', 422, "input", id="missing field"),
        pytest.param(b'{"agent": "support", "input": "Hi", "contxt": {}}', 422, "contxt", id="misspelt field"),
        pytest.param(b'{"agent": "suport", "input": "Hi"}', 422, "suport", id="unknown agent"),
        pytest.param(b" " * (4 * 1024 * 1024 + 1), 413, "body", id="too large"),
    ],
)
def test_a_bad_body_gets_a_problem_document_that_names_the_cause(api, content, status, culprit):
    response = api.ask("shop", "POST", "/v1/runs", {"Content-Type": "application/json"}, content=content)

    assert culprit in problem(response, status)


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/runs?limit=0", 422),
        ("GET", "/v1/runs?stauts=failed", 422),
        ("GET", "/v1/approvals?wait=soon", 422),
        ("GET", "/v1/runs/missing", 404),
        ("GET", "/v1/runs/nul%00", 404),
        ("GET", "/v1/nothing", 404),
        ("POST", "/v1/runs/missing/cancel", 404),
        ("DELETE", "/v1/runs", 405),
    ],
)
def test_a_bad_address_gets_a_problem_document(api, method, path, status):
    problem(api.ask("ops", method, path), status)


@pytest.mark.parametrize("query", ["/v1/runs?cause_id=%00", "/v1/runs?after=x", "/v1/approvals?after=x"])
def test_an_odd_filter_is_never_a_server_error(api, query):
    assert api.ask("ops", "GET", query).status_code in (200, 400, 422)


def test_the_openapi_document_describes_every_endpoint(api):
    document = body(api.get("/openapi.json"))

    assert document["openapi"].startswith("3.1")
    described = {(method.upper(), path) for path, methods in document["paths"].items() for method in methods}
    assert described >= {(endpoint.method, endpoint.path) for endpoint in ENDPOINTS}
