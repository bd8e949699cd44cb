"""The server's log, and the variables that shape it."""

import logging
import os
import subprocess
import sys

import pytest

from checkrein.messages import Subject
from checkrein.telemetry.logs import Lines
from deploy.local.platform import CHECKREIN
from tests.telemetry.conftest import CONFIG, logged
from tests.world import call


def test_each_line_is_json_and_what_is_logged_for_a_run_carries_its_trace_id(api, embedded):
    run = api.run(call("chatter", text="one\ntwo!"), call("invented"))
    lines = [line for line in logged(embedded) if line.get("trace_id") == run["trace_id"]]
    assert {line["run_id"] for line in lines} == {run["id"]}
    heard, raised, refused, ended = lines
    assert (heard["logger"], heard["level"], heard["message"]) == ("shop", "warning", "heard one\ntwo!")
    assert "ValueError" in raised["exception"]
    assert (refused["service"], refused["message"], refused["code"]) == ("executor", "call.refused", "unknown_tool")
    assert (ended["service"], ended["message"]) == ("planner", "run.completed")


def test_personal_data_is_masked_in_a_message_and_in_a_traceback(api, embedded):
    run = api.run(call("chatter", text="write to li.na@example.com!"))
    heard, raised, _ = [line for line in logged(embedded) if line.get("run_id") == run["id"]]
    assert "write to" in heard["message"]
    assert "write to" in raised["exception"]
    assert "li.na@" not in embedded.log("all")


def test_a_plain_line_names_its_trace_and_cannot_act_on_the_terminal():
    subject = Subject("run_1", "default", "shop", "support", "ab" * 16)
    record = logging.makeLogRecord({"msg": "a\x1b[2J\nb", "levelname": "INFO", "checkrein_subject": subject})
    line = Lines(["planner"], as_json=False).format(record)
    assert line.endswith(rf"INFO a\u001b[2J\nb agent=support tenant=default run_id=run_1 trace_id={'ab' * 16}")


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [("CHECKREIN_LOG_LEVEL", "Warn", 'Did you mean "warning"?'), ("OTEL_EXPORTER_OTLP_ENDPOINT", "otel", "http://")],
)
def test_a_wrong_variable_is_named_with_its_remedy(variable, value, advice):
    command, env = [CHECKREIN, "serve", "gateway", "--port", "0"], os.environ | {variable: value}
    env |= {f"CHECKREIN_{name}_URL": "http://127.0.0.1:1" for name in ("PLANNER", "EXECUTOR", "APPROVAL", "AUDIT")}
    ended = subprocess.run([*command, "--config", CONFIG], env=env, capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    assert variable in ended.stderr
    assert advice in ended.stderr
    assert "Traceback" not in ended.stderr


def test_without_a_collector_a_server_loads_no_telemetry_library():
    program = (
        "import sys, checkrein_cli.server.serving\n"
        "from checkrein.telemetry.tracing import open_tracers\n"
        "print(open_tracers(['planner'], None), {'opentelemetry', 'prometheus_client'} & sys.modules.keys())"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True) == "{} set()\n"
