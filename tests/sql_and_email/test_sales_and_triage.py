"""The two examples, served from their own configs, with the scripted model."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from deploy.local import Platform
from examples.triage.publish import TOPIC, publish
from tests.e2e.api import Api, body, codes, eventually
from tests.e2e.topics import Topics
from tests.world import call, script

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def env(world):
    tokens = {f"{name.upper()}_TOKEN": f"token-of-{name}" for name in ("sales", "helpdesk", "maria")}
    return {"LLM_BASE_URL": f"{world.url}/llm", "LLM_MODEL": "scripted", **tokens}


@pytest.fixture
def file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "example.db")) as connection:
        yield connection


def test_the_analyst_reads_sales_and_not_salaries(env, file, world, key, tmp_path):
    file.executescript((EXAMPLES / "sales/sales.sql").read_text())
    env["SALES_DATABASE"] = f"sqlite:///{tmp_path}/example.db"
    revenue = "SELECT country, sum(total_cents) AS cents FROM orders JOIN customers c ON c.id = customer_id GROUP BY 1"
    queries = [call("query_sales", query=each) for each in (revenue, "SELECT * FROM salaries", "DELETE FROM orders")]
    with Platform(EXAMPLES / "sales/checkrein.yaml", tmp_path, env) as platform, Api(platform.url, key) as api:
        run = api.run(*queries, call("latest_orders", customer="Birch Cafe"), agent="analyst", who="sales")
    told = world.told(key)
    assert (run["status"], codes(told)) == ("completed", ["ok", "invalid_arguments", "invalid_arguments", "ok"])
    assert told[0]["result"]["rows"] == [{"country": "NO", "cents": 27500}, {"country": "PT", "cents": 108350}]
    assert [order["id"] for order in told[3]["result"]["rows"]] == [4, 2]
    assert "example.db" not in str(world.model_requests(key))


def test_a_ticket_is_filed_once_after_a_review_and_cannot_mail_an_outsider(
    env, file, kafka, mailbox, world, key, tmp_path
):
    file.executescript((EXAMPLES / "triage/helpdesk.sql").read_text())
    Topics(kafka.bootstrap).create(TOPIC)
    env |= {"HELPDESK_DATABASE": f"sqlite:///{tmp_path}/example.db", "SMTP_HOST": "127.0.0.1", "SMTP_TLS": "none"}
    env |= {"SMTP_PORT": str(mailbox.port), "CHECKREIN_KAFKA": kafka.bootstrap}
    alerts = [call("alert_staff", to=to, subject="T1", text="Down") for to in ("eve@example.net", "oncall@example.com")]
    text = script(call("file_ticket", queue="technical", priority="urgent"), *alerts, key=key)
    with Platform(EXAMPLES / "triage/checkrein.yaml", tmp_path, env) as platform, Api(platform.url, key) as api:
        for _ in range(2):
            asyncio.run(publish(kafka.bootstrap, "T1", text))
        for tool in ("file_ticket", "alert_staff"):
            [approval] = eventually(lambda: api.items("maria", "/v1/approvals", status="pending"))
            assert (approval["tool"], bool(approval["untrusted"])) == (tool, True)
            body(api.decide(approval, "approve"))
        [run] = api.items("helpdesk", "/v1/runs")
        assert api.finish(run)["status"] == "completed"
    assert codes(world.told(key)) == ["ok", "invalid_arguments", "ok"]
    assert file.execute("SELECT * FROM tickets").fetchall() == [("T1", "technical", "urgent")]
    assert [recipients for recipients, _ in mailbox.mail] == [["oncall@example.com"]]
