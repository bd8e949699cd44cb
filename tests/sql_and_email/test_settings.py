"""The config of SQL and email tools, and what `checkrein check` and `checkrein tools` make of a config."""

import json
import sys

import pytest

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError
from checkrein.settings import Settings
from checkrein.shell.database import open_database
from checkrein.shell.migrate import upgrade
from checkrein_cli.main import main
from checkrein_executor import __path__ as executor_path

QUERY = {"database": "sqlite:///shop.db", "tables": ["orders"]}
EMAIL = {"host": "127.0.0.1", "from": "agent@example.com", "to": ["*@example.com"]}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"sql": QUERY | {"database": "mysql://u:private@127.0.0.1/x"}}, "write it as postgresql://"),
        ({"sql": QUERY | {"database": "postgresql://u:private@127.0.0.1:x/x"}}, "write it as postgresql://"),
        ({"sql": QUERY | {"statement": "SELECT 1"}}, "either a statement"),
        ({"sql": QUERY | {"table": "x"}}, 'Did you mean "tables"'),
        ({"sql": QUERY, "effect": "write"}, "is a read by its nature"),
        ({"sql": QUERY, "email": EMAIL}, "must say how it runs"),
        ({"sql": {"database": "sqlite:///shop.db", "statement": "SELECT :id"}}, 'a parameter named "id"'),
        ({"sql": QUERY | {"database": "sqlite:///data/../data/checkrein.db"}}, "its own data"),
        ({"sql": QUERY | {"database": "postgres://other:private@127.0.0.1:5432/own"}}, "its own data"),
        ({"email": EMAIL, "effect": "idempotent"}, "is a write by its nature"),
        ({"email": EMAIL | {"to": ["example.com"]}}, "for a whole domain"),
        ({"email": EMAIL | {"to": ["ann@*"]}}, "for a whole domain"),
        ({"email": EMAIL, "parameters": {"properties": {"to": {}}}}, 'required parameter "to"'),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tool, monkeypatch, tmp_path, settings, complaint):
    monkeypatch.setenv("CHECKREIN_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("CHECKREIN_DATABASE_URL", "postgresql://checkrein@127.0.0.1/own")
    with pytest.raises(ConfigError, match=complaint) as refusal:
        tool(**settings)
    assert "private" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
async def test_checkreins_own_database_is_refused_under_any_name(tool, request, tmp_path, kind):
    url = request.getfixturevalue("postgres").create_database("own") if kind == "postgres" else None
    own = open_database(Settings(tmp_path, url, None, {}))
    await own.write(lambda connection: upgrade(connection, {"executor": tmp_path / executor_path[0]}))
    await own.close()
    query = tool(sql={"database": url or "sqlite:///checkrein.db", "tables": ["payloads"]})
    assert "Checkrein's own" in (await query.call(query="SELECT * FROM payloads")).text


def test_a_missing_extra_names_its_install_command(tool, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    with pytest.raises(ConfigError, match=r"extra named sql .* pip install"):
        tool(sql=QUERY)
    tool(sql={"database": "sqlite:///shop.db", "statement": "SELECT 1"})


def test_the_planner_knows_schema_and_effect_without_an_address(write_config):
    tools = {"ask": {"sql": QUERY | {"database": "${UNSET}"}}, "mail": {"email": EMAIL | {"host": "${UNSET}"}}}
    ask, mail = load_config(write_config(tools=tools), ["planner"]).tools.values()
    assert (ask.sql, ask.level, ask.parameters["required"], "orders" in ask.description) == (
        None,
        "none",
        ["query"],
        True,
    )
    assert (mail.email, mail.level, mail.parameters["required"]) == (None, "review", ["to", "subject", "text"])


def test_tools_lists_each_tool_and_who_may_use_it(write_config, capsys):
    tools = {"ask": {"sql": QUERY}, "mail": {"email": EMAIL, "roles": ["staff"], "rules": [{"then": "strict"}]}}
    config = str(write_config(tools=tools, agents={name: {"instructions": "", "tools": ["ask"]} for name in "ab"}))
    assert main(["tools", "--config", config]) == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "TOOL KIND EFFECT LEVEL AGENTS ROLES",
        "ask sql read none a, b any",
        "mail email write review + rules - staff",
    ]
    main(["tools", "--config", config, "--json"])
    ask, mail = json.loads(capsys.readouterr().out)["items"]
    assert (ask["agents"], mail["kind"], mail["level"], mail["roles"]) == (["a", "b"], "email", "review", ["staff"])


def test_check_warns_of_poor_descriptions_on_a_whitelist_and_passes(write_config, capsys):
    descriptions = {
        "missing": None,
        "short": "Gets it.",
        "lookUpCustomerOrders": "Look up customer orders.",
        "first": "Look up an order by its id.",
        "second": "look up an order by its id",
        "good": "按编号查询一个订单",
    }
    tools = {name: {"sql": QUERY, "description": text} for name, text in (descriptions | {"unlisted": None}).items()}
    models = {"default": {"base_url": "http://127.0.0.1", "model": "unused"}}
    agents = {"support": {"instructions": "", "tools": list(descriptions)}}
    config = write_config(models=models, tools=tools, agents=agents)
    assert main(["check", "--config", str(config), "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["tools"] == 7
    causes = ["no description", "too short", "only repeats its name", 'as "second"', 'as "first"']
    assert all(cause in line for cause, line in zip(causes, err.splitlines(), strict=True))
