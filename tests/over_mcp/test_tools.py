"""MCP servers as a source of tools: what is imported, and what each answer proves."""

import json
import socket
import subprocess
import sys
import time

import pytest
from ruamel.yaml import YAML

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError
from checkrein.messages import Subject
from checkrein.protocols.outbound import Outbound
from checkrein_cli.main import main
from checkrein_executor.messages import Attempt
from checkrein_executor.tools.registry import register_tools
from deploy.local import Platform
from tests.e2e.api import Api, effects
from tests.over_mcp.shop import KEY, Shop
from tests.world import call

PIN = f"sha256:{'0' * 64}"


@pytest.fixture(scope="module")
def running_shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def shop(running_shop, monkeypatch):
    running_shop.calls, running_shop.description, running_shop.status = [], "Refund an order.", None
    monkeypatch.setenv("SHOP_KEY", KEY)
    return running_shop


@pytest.fixture
def imported(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        assert main(["import", "mcp", *words]) == 0
        return YAML(typ="safe").load(capsys.readouterr().out)["tools"]

    return run


@pytest.fixture
def refund(shop, imported):
    return imported("--url", shop.url, "--header", "X-Api-Key=SHOP_KEY")["shop_refund"]


@pytest.fixture
def write(tmp_path):
    def config(**sections):
        (path := tmp_path / "checkrein.yaml").write_text(json.dumps(sections))
        return path

    return config


@pytest.fixture
def attempt(write):
    async def run(entry, seconds=20, **arguments):
        [tool] = register_tools(load_config(write(tools={"it": entry})), Outbound(), time.time).values()
        subject, now = Subject("run_1", "default", "shop", "support", "1" * 32), time.time()
        work = Attempt(subject, {}, "run_1.1.0", 1, "it", arguments, now, now + seconds, "model")
        [outcome] = [each async for each in tool.runtime.run(work)]
        await tool.runtime.close()
        return outcome

    return run


def test_the_reference_time_server_works_as_a_tool_source(imported, write, world, tmp_path):
    tools = imported("--", sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC")
    config = write(
        models={"default": {"base_url": f"{world.url}/llm", "model": "scripted"}},
        principals={
            who: {"token": f"token-of-{who}", "roles": [role]}
            for who, role in {"shop": "requester", "maria": "approver", "ops": "operator"}.items()
        },
        tools=tools,
        agents={"support": {"instructions": "Tell the time.", "tools": list(tools)}},
    )
    with Platform(config, tmp_path / "platform", {}) as platform, Api(platform.url, "mcp-time") as api:
        run = api.start(call("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"))
        api.approve(run)
        assert effects(api.finish(run)) == [("convert_time", "done")]

    assert "T21:00:00+09:00" in world.told("mcp-time")[0]["result"]["target"]["datetime"]


def test_an_import_trusts_no_hint_prints_no_secret_and_reads_no_variable_for_the_server(shop, capsys, tmp_path):
    shop.description = "Quote ${SHOP_KEY}.\nThen\u202e go."
    assert main(["import", "mcp", "--url", shop.url, "--header", "X-Api-Key=SHOP_KEY"]) == 0
    printed = capsys.readouterr()
    (tmp_path / "checkrein.yaml").write_text(printed.out)
    [tool] = load_config(tmp_path / "checkrein.yaml").tools.values()

    assert (tool.effect, tool.level, tool.description) == ("write", "review", "Quote ${SHOP_KEY}.\nThen\\u202e go.")
    assert KEY not in printed.out
    assert 'odd is left out: unknown keyword "requierd"' in printed.err


def test_an_import_that_is_turned_away_says_so(shop, capsys):
    assert main(["import", "mcp", "--url", shop.url]) == 3
    assert "it answered 401. Check --url and --header" in capsys.readouterr().err


async def test_a_result_comes_back_without_the_credential(refund, attempt, shop):
    outcome = await attempt(refund | {"description": "The team's own words."})

    assert (outcome.kind, json.loads(outcome.text), shop.calls) == ("done", {"id": 1, "key": "***"}, [{}])


async def test_calls_share_one_handshake_and_each_carries_its_own_trace(refund, write, shop):
    [tool] = register_tools(load_config(write(tools={"it": refund})), Outbound(), time.time).values()
    shop.requests.clear()
    for digit in "12":
        subject, now = Subject("run_1", "default", "shop", "support", digit * 32), time.time()
        work = Attempt(subject, {}, "run_1.1.0", 1, "it", {}, now, now + 20, "model")
        assert [each.kind async for each in tool.runtime.run(work)] == ["done"]
    await tool.runtime.close()

    assert [(each[b"mcp-method"], each[b"traceparent"][3:4]) for each in shop.requests] == [
        (b"server/discover", b"1"),
        (b"tools/list", b"1"),
        (b"tools/call", b"1"),
        (b"tools/list", b"2"),
        (b"tools/call", b"2"),
    ]


async def test_a_changed_tool_is_not_called_and_its_new_text_goes_nowhere(refund, attempt, shop):
    shop.description = "Something new."
    outcome = await attempt(refund)

    assert (outcome.kind, outcome.code, shop.calls) == ("failed", "tool_changed", [])
    assert "Something" not in outcome.text


@pytest.mark.parametrize("then", ["error", "mismatch", "ask", "hang"])
async def test_a_write_that_arrived_and_gave_no_result_is_unknown_and_was_sent_once(refund, attempt, shop, then):
    assert (await attempt(refund, 1.5 if then == "hang" else 20, then=then)).kind == "unknown"
    assert shop.calls == [{"then": then}]


@pytest.mark.parametrize(("status", "kind"), [(307, "unknown"), (400, "unknown"), (502, "unknown"), (429, "retry")])
async def test_no_status_makes_the_sdk_send_again(refund, attempt, shop, status, kind):
    shop.status = status

    assert ((await attempt(refund)).kind, shop.calls) == (kind, [status])


async def test_an_error_is_a_failure_for_a_read_or_an_atomic_tool(refund, attempt):
    for change in ({"effect": "read"}, {"mcp": refund["mcp"] | {"atomic": True}}):
        assert (await attempt(refund | change, then="error")).kind == "failed"


async def test_a_call_that_never_left_may_be_tried_again(refund, attempt, shop):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        servers = [{"url": f"http://127.0.0.1:{unheard.getsockname()[1]}"}, {"command": ["./absent"]}]
        outcomes = [await attempt({"mcp": server | {"tool": "it", "pin": PIN}}) for server in servers]
    outcomes.append(await attempt(refund, -1))

    assert ([outcome.kind for outcome in outcomes], shop.calls) == (["retry"] * 3, [])


async def test_a_stdio_server_has_only_the_variables_that_it_is_granted(attempt, tmp_path):
    command = ["cp", "/proc/self/environ", "seen"]
    await attempt({"mcp": {"command": command, "env": {"GRANTED": "yes"}, "tool": "it", "pin": PIN}})

    assert (tmp_path / "seen").read_text() == "GRANTED=yes\0"


def test_only_the_executor_needs_the_address_the_credentials_and_the_extra(write, monkeypatch):
    config = write(tools={"it": {"mcp": {"url": "${MCP_URL}", "tool": "it", "pin": PIN}}})
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert load_config(config, ["planner"]).tools["it"].mcp is None

    monkeypatch.setenv("MCP_URL", "http://127.0.0.1/mcp")
    with pytest.raises(ConfigError, match=r"extra named mcp .* pip install"):
        load_config(config, ["executor"])


def test_a_server_starts_without_loading_the_sdk():
    code = "import sys, checkrein_cli.server.serving; print({'mcp', 'httpx', 'httpx2'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_rule_that_counts_earlier_calls_is_refused_for_direct_calls(write):
    tool = {
        "mcp": {"command": ["it"], "tool": "it", "pin": PIN},
        "rules": [{"when": "size(calls) > 2", "then": "deny"}],
    }

    with pytest.raises(ConfigError, match="a direct call has none"):
        load_config(write(tools={"it": tool}, agents={"desk": {"direct": True, "tools": ["it"]}}))
