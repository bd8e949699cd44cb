"""Five processes on Kafka and PostgreSQL, watched by a real Prometheus and an OTLP receiver."""

import json
import re
import secrets

import httpx
import pytest
from ruamel.yaml import YAML

from deploy.local import SERVICES, Platform
from deploy.local.prometheus import MONITORING, Prometheus
from tests.e2e.api import eventually, problem
from tests.e2e.topics import STRUCTURED, cloud_event, damaged
from tests.telemetry.conftest import CONFIG, TOKEN, TOPIC, logged, scrape
from tests.world import HOLD, call

CALLER = "00f067aa0ba902b7"
QUEUE = 5


@pytest.fixture(scope="module")
def split(variables, kafka, postgres, topics, tmp_path_factory):
    folder, env = (
        tmp_path_factory.mktemp("telemetry"),
        variables | {"CHECKREIN_METRICS_TOKEN": TOKEN, "QUEUE": str(QUEUE)},
    )
    with Platform(CONFIG, folder, env, kafka.bootstrap, postgres.create_database("telemetry")) as platform:
        yield platform
        assert not any("exception" in line for service in SERVICES for line in logged(platform, service))


@pytest.fixture(scope="module")
def query(split, tmp_path_factory):
    ports = [port for [port] in split.ports.values()]
    with (
        Prometheus(tmp_path_factory.mktemp("prometheus"), ports, TOKEN) as prometheus,
        httpx.Client(base_url=prometheus.url, trust_env=False) as client,
    ):
        yield lambda text: client.get("/api/v1/query", params={"query": text}).json()["data"]["result"]


@pytest.fixture
def platform(split, query):
    return split


def outline(spans, parent):
    """The tree under a span, in order of time."""
    children = sorted((span for span in spans if span.parent == parent), key=lambda span: span.start)
    return [
        line
        for span in children
        for line in (f"{span.service}: {span.name}", *(f"  {each}" for each in outline(spans, span.id)))
    ]


def test_an_approved_run_is_one_trace_from_its_event_through_every_service(api, topics, world, receiver, order):
    trace_id = secrets.token_hex(16)
    headers = [*STRUCTURED, ("traceparent", f"00-{trace_id}-{CALLER}-01".encode())]
    topics.send(TOPIC, cloud_event(order, damaged(order, "refund")), headers)
    [run] = eventually(lambda: api.items("ops", "/v1/runs", cause_id=order))
    api.approve(run)
    awaited = "invoke_agent support", "record run.completed", "call refund", "approval refund"
    spans = receiver.trace(trace_id, *awaited)
    assert outline(spans, CALLER) == [
        "checkrein-planner: invoke_agent support",
        "  checkrein-planner: chat scripted",
        "  checkrein-executor: call refund",
        "    checkrein-executor: execute_tool get_order",
        "    checkrein-approval: approval refund",
        "    checkrein-executor: execute_tool get_order",
        "    checkrein-executor: execute_tool refund",
        "  checkrein-planner: chat scripted",
        "  checkrein-audit: record run.completed",
    ]
    by_header = {f"00-{trace_id}-{span.id}-01": span for span in spans}
    assert len(by_header) == len(spans) == 9

    chat, payment = (
        by_header[each[0].headers["traceparent"]]
        for each in (world.model_requests(order), world.received(order, "pay"))
    )
    assert [chat.attributes[f"gen_ai.{name}"] for name in ("operation.name", "request.model")] == ["chat", "scripted"]
    assert [chat.attributes[f"gen_ai.usage.{name}_tokens"] for name in ("input", "output")] == [19, 1]
    assert payment.attributes["gen_ai.tool.name"] == "refund"
    assert payment.attributes["gen_ai.tool.call.id"] == api.finish(run)["effects"][0]["call_id"]
    [event] = eventually(lambda: [each for each in topics.records("checkrein.runs") if each.key.decode() == run["id"]])
    assert by_header[dict(event.headers)["traceparent"].decode()].name == "invoke_agent support"


def test_the_gateway_stands_between_the_callers_span_and_the_runs(api, receiver):
    trace_id = secrets.token_hex(16)
    api.run("Hello.", headers={"traceparent": f"00-{trace_id}-{CALLER}-01"})
    spans = receiver.trace(trace_id, "POST /v1/runs", "invoke_agent support")
    assert outline(spans, CALLER)[:2] == [
        "checkrein-gateway: POST /v1/runs",
        "  checkrein-planner: invoke_agent support",
    ]


def test_prometheus_scrapes_all_five_and_has_every_series_that_alerts_and_panels_name(api, query, order):
    run = api.start(call("refund", order_id=order))
    api.approve(run)
    api.finish(run)
    eventually(lambda: query("up == 1"), lambda found: len(found) == 5)
    eventually(lambda: {each["metric"]["service"] for each in query("checkrein_ready == 1")} == set(SERVICES))
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    expressions = [target["expr"] for panel in panels for target in panel["targets"]]
    expressions += [rule["expr"] for rule in YAML().load(MONITORING / "alerts.yaml")["groups"][0]["rules"]]
    for expression in expressions:
        query(re.sub(r"\$__\w+", "1m", expression))
        [name] = set(re.findall(r"\b(?:(?:checkrein|process)_\w+|up)\b", expression))
        found = eventually(lambda name=name: query(name))
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", expression)))
        labels = {*grouped, *re.findall(r'(\w+)(?:=~?|!=)"', expression)} - {
            "reason",
            "code",
        }  # Empty when all is well.
        assert labels <= found[0]["metric"].keys(), expression


def test_lag_shows_the_events_that_wait_while_a_tenants_queue_is_full(api, split, topics, world, order):
    def lag():
        return scrape(split, "planner")("consumer_lag", service="planner", topic=TOPIC)

    world.plan(order, "model", *[HOLD] * QUEUE)
    runs = [eventually(lambda: api.submit("Hello."), lambda answer: answer.is_success).json() for _ in range(QUEUE)]
    sent = []

    def send_and_measure():
        sent.append(topics.send(TOPIC, b"not an event"))
        return lag()

    eventually(send_and_measure, lambda behind: behind >= 3)
    eventually(lambda: len(world.model_requests(order)) == QUEUE)
    world.release(order)
    assert [api.finish(run)["status"] for run in runs] == ["completed"] * QUEUE
    eventually(lambda: lag() == 0 and scrape(split, "audit")("dead_letters") == len(sent))


def test_while_the_database_is_away_a_scrape_says_so_and_leaves_its_gauges_out(split, postgres):
    postgres.kill()
    try:
        metrics = eventually(lambda: scrape(split, "executor"), lambda metrics: metrics("ready") == 0)
    finally:
        postgres.start()
    assert 'checkrein_ready{service="executor"} 0.0' in metrics.text
    assert "\ncheckrein_unknown_outcomes " not in metrics.text
    eventually(lambda: "\ncheckrein_unknown_outcomes 0.0" in scrape(split, "executor").text)


def test_with_a_token_set_a_scrape_needs_it(split):
    for headers in ({}, {"Authorization": "Bearer token-of-ops"}):
        assert "CHECKREIN_METRICS_TOKEN" in problem(
            httpx.get(f"{split.url}/metrics", headers=headers, trust_env=False), 401
        )
