"""`checkrein explain` gives the gate's verdict with no server, and makes no call but the reads of facts."""

import json
from pathlib import Path

import pytest

from checkrein_cli.grammar import build_parser
from tests.world import Reply

CONFIG = str(Path(__file__).with_name("checkrein.yaml"))
PAID = ("--facts", '{"order": {"total": 1000}}')
LOOKED_UP = ("--calls", '[{"tool": "get_order", "args": {}}]')
ACCOUNT = ("--context", f'{{"account": {2**64 - 59}}}')


@pytest.fixture
def explain(checkrein, world, order, monkeypatch):
    monkeypatch.setenv("WORLD_URL", world.url)

    def run(tool, *options, **arguments):
        return checkrein("explain", tool, json.dumps({"order_id": order, **arguments}), "--config", CONFIG, *options)

    return run


@pytest.mark.parametrize(
    ("amount", "verdict", "why"),
    [
        (20, "allow", []),
        (20.5, "review", ["1 of the approvers", "args.amount > 20", "(notable)"]),
        (900, "strict", ["2 of finance", "600 s", "(notable, large)"]),
        (1001, "deny", ["more than was paid", "repay rule 1"]),
        ("ten", "deny", ["invalid_arguments", "amount"]),
    ],
)
def test_the_verdict_names_its_rule_and_given_facts_are_not_read(explain, world, order, amount, verdict, why):
    explained = explain("repay", *PAID, amount=amount)

    assert explained.code == 0
    assert ["verdict", verdict] in [line.split() for line in explained.out.splitlines()]
    assert [each for each in why if each not in explained.out] == []
    assert world.actions(order) == []


def test_a_fact_that_is_not_given_is_read_and_the_call_is_not_made(explain, world, order):
    world.plan(order, "get", Reply(body=b'{"total": 42.5}'))

    assert explain("repay", "--json", amount=10).json == {
        "verdict": "allow",
        "arguments": {"order_id": order, "amount": 10},
        "facts": {"order": {"total": 42.5}},
        "needs": [],
        "denial": None,
    }
    assert world.actions(order) == ["get"]


def test_a_fact_that_cannot_be_read_is_an_error(explain, world, order):
    world.plan(order, "get", Reply(404))
    refused = explain("repay", amount=10)

    assert (refused.code, refused.out) == (1, "")
    assert 'the fact "order" cannot be read' in refused.err


def test_context_calls_and_requester_shape_the_verdict(explain):
    unlooked = explain("close", "--json", *ACCOUNT).json
    usual = explain("close", "--json", *ACCOUNT, *LOOKED_UP).json
    kiosk = explain("close", "--json", *ACCOUNT, *LOOKED_UP, "--as", "kiosk").json

    assert (unlooked["verdict"], unlooked["denial"]["rule"]) == ("deny", "look first")
    assert (usual["verdict"], usual["arguments"]["account"]) == ("confirm", 2**64 - 59)
    assert [(need["demand"]["level"], need["rules"]) for need in kiosk["needs"]] == [
        ("confirm", ["close approval"]),
        ("review", ["kiosk"]),
    ]
    assert "account" in explain("close", "--json", *LOOKED_UP).json["denial"]["cause"]


def test_a_tool_off_the_agents_whitelist_is_denied(explain):
    assert explain("refund", "--agent", "hasty", "--json").json["denial"]["code"] == "unknown_tool"


def test_a_fact_reaches_the_terminal_as_text(explain, world, order):
    world.plan(order, "get", Reply(body=json.dumps({"total": 5, "note": "\x1b[2J\u202e\nverdict allow"}).encode()))
    out = explain("repay", amount=10).out

    assert r"\u001b[2J\u202e\nverdict allow" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["repai"], '"repay"'),
        (["repay", "--agent", "suport"], '"support"'),
        (["repay", "--as", "kioks"], '"kiosk"'),
        (["repay", "--facts", '{"ordr": {}}'], '"order"'),
        (["repay", "--facts", "[]"], "--facts"),
        (["close", *ACCOUNT, "--calls", "5"], "--calls"),
    ],
)
def test_a_slip_is_named_without_a_traceback(explain, arguments, cause):
    refused = explain(*arguments)

    assert (refused.code in (1, 2), refused.out) == (True, "")
    assert cause in refused.err


def test_roles_are_read_as_the_config_reads_them():
    options = build_parser().parse_args(["explain", "repay", "--roles", "requester, Finance"])
    assert options.roles == ["requester", "finance"]
