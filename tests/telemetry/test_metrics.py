"""What /metrics counts, who may read it, and the alerts that are built on it."""

import httpx
import pytest
from ruamel.yaml import YAML
from sqlalchemy import create_engine
from starlette.requests import Request

from checkrein.errors import Refusal
from checkrein.telemetry.census import by_status
from checkrein.telemetry.scraping import Scrapes
from checkrein_approval.tables import APPROVALS
from checkrein_planner.tables import RUNS
from deploy.local.prometheus import MONITORING, promtool
from tests.e2e.api import problem
from tests.telemetry.conftest import scrape
from tests.world import HANG_UP, call, turn


def test_a_run_is_counted_once_with_its_verdicts_tokens_and_cost(api, embedded, order):
    before = scrape(embedded)
    turns = call("invented"), call("refund", order_id=order), turn("Done.", tokens=7)
    for _ in range(2):
        run = api.start(*turns, headers={"Idempotency-Key": order})
    api.approve(run)
    usage, after = api.finish(run)["usage"], scrape(embedded)

    def added(name, **labels):
        return after(name, **labels) - before(name, **labels)

    assert added("runs_started_total") == added("runs_total", status="completed") == 1
    assert added("verdicts_total") == 3
    assert added("verdicts_total", tool="(unknown)", verdict="refused", code="unknown_tool") == 1
    assert [added("verdicts_total", tool="refund", verdict=each) for each in ("held", "allowed")] == [1, 1]
    assert added("calls_total") == added("calls_total", tool="refund", outcome="succeeded") == 1
    assert added("approvals_total", status="approved") == added("approval_wait_seconds_bucket", le="+Inf") == 1
    assert [added("tokens_total", direction=each) for each in ("input", "output")] == [44, 3]
    assert added("cost_total", agent="support", model="default") == usage["cost"] == 50 / 64
    assert added("http_requests_total", route="POST /v1/runs", status="202") == 2


def test_gauges_show_what_waits_in_every_tenant_without_naming_one(api, embedded, world, order):
    world.plan(order, "email", HANG_UP)
    waiting = [api.start(call("refund", order_id=order), who=who) for who in ("shop", "rival")]
    doubtful = api.start(call("email", order_id=order))
    unknown = api.unknown(doubtful)
    for run in waiting:
        api.reach(run, "waiting", "approval")
    now = scrape(embedded)
    assert now("approvals_pending") == now("runs_open", status="waiting", reason="approval") == 2
    assert now("unknown_outcomes") == now("runs_open", status="needs_attention", reason="unknown_outcome") == 1
    assert 0 < now("approval_oldest_age_seconds") < scrape(embedded)("approval_oldest_age_seconds")
    assert not any(name in now.text for name in ("rival", '"other"', "maria", order))

    api.resolve(unknown, "done")
    api.reach(doubtful, "completed")
    for run in waiting:
        api.steer(run, "cancel", who=run["requester"])
        api.reach(run, "cancelled")
    now = scrape(embedded)
    gauges = "approvals_pending", "approval_oldest_age_seconds", "unknown_outcomes", "runs_open"
    assert [now(name) for name in gauges] == [0, 0, 0, 0]


def test_counting_what_waits_does_not_read_the_rows_at_rest():
    engine = create_engine("sqlite://")
    with engine.connect() as connection:
        for table, also in ((RUNS, ["reason"]), (APPROVALS, [])):
            table.create(connection)
            query = by_status(table, ("waiting", "pending"), *also).compile(compile_kwargs={"literal_binds": True})
            plan = [row.detail for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}")]
            assert any("(tenant=? AND status=?)" in line for line in plan), plan
            assert not any(line.startswith(f"SCAN {table.name}") for line in plan), plan
    engine.dispose()


def test_without_a_token_a_scrape_that_comes_through_a_proxy_is_refused(embedded):
    answer = httpx.get(f"{embedded.url}/metrics", headers={"X-Forwarded-For": "192.0.2.7"}, trust_env=False)
    assert "CHECKREIN_METRICS_TOKEN" in problem(answer, 401)


async def test_without_a_token_a_scrape_from_another_machine_is_refused(monkeypatch):
    monkeypatch.delenv("CHECKREIN_METRICS_TOKEN", raising=False)
    request = Request({"type": "http", "headers": [], "client": ("192.0.2.7", 40000)})
    with pytest.raises(Refusal, match="own machine"):
        await Scrapes(["gateway"], None, None, None).answer(request)


def test_every_alert_passes_its_promtool_test():
    assert "SUCCESS" in promtool("test", "rules", MONITORING / "alerts.test.yaml")
    assert "SUCCESS" in promtool("check", "config", "--syntax-only", MONITORING / "prometheus.yaml")
    alerts, tests = (YAML().load(MONITORING / name) for name in ("alerts.yaml", "alerts.test.yaml"))
    fired = {case["alertname"] for test in tests["tests"] for case in test["alert_rule_test"] if "exp_alerts" in case}
    assert fired == {rule["alert"] for rule in alerts["groups"][0]["rules"]}
