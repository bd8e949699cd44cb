"""A server makes the past once. Each test replays its export, with none of the config's variables set."""

import json
import random
from pathlib import Path

import pytest

from checkrein.config.document import Document
from checkrein_cli.main import main
from deploy.local import Platform
from tests.e2e.api import AT_REST, Api, eventually
from tests.world import Reply, call, script

CONFIG = Path(__file__).with_name("past.yaml")
SECRETS = {"SHOP_TOKEN": "token-of-shop", "SHOP_KEY": "key-of-the-shop", "MODEL_KEY": "key-of-the-model"}
SECRETS |= {"MAIL_HOST": "127.0.0.1", "SALES_URL": "sqlite:///sales.db"}
AMOUNTS = [100, 300, 301, 450, 500, 501, 950]


def see_through(api, run, dice):
    """Answer whatever the run asks of people, until it is at rest."""

    def step():
        for approval in api.items("ops", "/v1/approvals", status="pending"):
            who = run["requester"] if approval["level"] == "confirm" else "maria"
            edit = approval["parameters"] and "amount" in approval["arguments"] and dice.random() < 0.5
            arguments = approval["arguments"] | {"amount": dice.choice(AMOUNTS)} if edit else None
            api.decide(approval, "approve" if edit or dice.random() < 0.7 else "reject", who, arguments=arguments)
        return api.read(run, wait=5)["status"] in AT_REST

    eventually(step)


def random_call(dice, tools):
    tool = dice.choice(tools)
    if tool == "delegate":
        return call(tool, task=script(*(random_call(dice, ["get_order", "refund", "read_mail"]) for _ in range(2))))
    return call(tool, order_id=f"any-{dice.randrange(8)}", amount=dice.choice([*AMOUNTS, -1]))


def make_plain_past(api, dice):
    for amount in AMOUNTS:
        see_through(api, api.start(call("refund", order_id=f"plain-{amount}", amount=amount)), dice)
    for number, amount in enumerate([400, 400, 50, 400]):
        api.run(call("voucher", order_id=f"plain-{number}", amount=amount), context={"channel": "plain"})
    api.run(*(call("email", order_id="plain", amount=amount, to="anna@example.com") for amount in (1, 2)))
    api.run(call("get_order", order_id="plain"), call("email", order_id="plain"))


def make_random_past(api, world, dice):
    tools = ["get_order", "read_mail", "refund", "refund", "voucher", "voucher", "email", "close", "delegate", "nil"]
    world.plan("any-1", "voucher", Reply(400))
    world.plan("any-2", "refund", Reply(400))
    for _ in range(60):
        turns = [[random_call(dice, tools) for _ in range(dice.randint(1, 2))] for _ in range(dice.randint(1, 4))]
        who, channel = dice.choice(["shop", "branch"]), dice.choice(["chat", "phone", "shop"])
        see_through(api, run := api.start(*turns, *turns[:1], who=who, context={"channel": channel}), dice)
        if dice.random() < 0.2:
            api.steer(run, "rollback")
            see_through(api, run, dice)


def make_odd_past(api):
    """Each approval is rejected. Returns the ids of the runs."""
    letter = {"subject": "Hello", "text": "Hello."}
    asking = [
        [call("write", to=to, **letter) for to in ("anna@example.com", "anna@example.org")],
        [call("query", query=query) for query in ("SELECT a FROM sales", "SELECT a FROM staff")],
        [call("close", order_id="odd", amount=amount) for amount in (1, 2)],
        [call("refund", order_id="odd-1", amount=amount) for amount in (600, 3)],
    ]
    others = [
        [call("refund", order_id="odd-2", amount=amount) for amount in (950, 4)],
        [call("get_order", order_id="..")],
    ]
    for turns in asking + others:
        run = api.start(*turns, agent="clerk", who="branch")
        if turns in asking:
            api.reject(run)
        yield api.finish(run)["id"].encode()


@pytest.fixture(scope="module")
def server(world, tmp_path_factory):
    with Platform(CONFIG, tmp_path_factory.mktemp("past"), {"WORLD_URL": world.url, **SECRETS}) as platform:
        yield platform


@pytest.fixture(scope="module")
def exports(server, world):
    with Api(server.url, "past") as api:
        make_plain_past(api, dice := random.Random(7))
        plain = api.ask("auditor", "GET", "/v1/audit/export").content
        make_random_past(api, world, dice)
        runs = list(make_odd_past(api))
        whole = api.ask("auditor", "GET", "/v1/audit/export").content
        odd = b"".join(line for line in whole.splitlines(True) if any(run in line for run in runs))
        return {"plain": plain, "random": whole, "odd": odd}


@pytest.fixture
def config():
    return json.loads(json.dumps(Document(CONFIG).data))


@pytest.fixture
def replay(exports, config, tmp_path, capsys):
    def run(export="plain", *options, status=0):
        (tmp_path / "proposed.yaml").write_text(json.dumps(config))
        (tmp_path / "export.jsonl").write_bytes(exports.get(export, export))
        files = [str(tmp_path / "export.jsonl"), "--config", str(tmp_path / "proposed.yaml")]
        assert main(["replay", *files, *(options or ["--json"])]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out if options else json.loads(printed.out)

    return run


def changes(report, which="changed"):
    return [
        (each["tool"], each["arguments"].get("amount"), each["before"]["kind"], each["after"]["kind"])
        for each in report[which]
    ]


def records(export):
    return [each for line in export.splitlines() if "data" in (each := json.loads(line))]


def test_an_unchanged_policy_changes_no_verdict(replay, exports):
    past = records(exports["random"])
    judged = {each["data"]["call_id"] for each in past if "policy" in each["data"]}
    seen = {each["data"].get("code") or each["data"].get("level") or each["type"] for each in past}
    assert {"cap_reached", "already_done", "denied", "invalid_arguments", "unknown_tool", "rejected"} <= seen
    assert {"confirm", "review", "strict", "call.edited", "run.rolled_back"} <= seen
    assert replay("random") == {"calls": len(judged), "changed": [], "cannot_tell": []}


def test_a_policy_that_is_only_worded_differently_changes_no_verdict(replay, config):
    """No finding can be taken over now, so the gate has to come to each by itself."""
    for tool in config["tools"].values():
        if "parameters" in tool:
            tool["parameters"]["title"] = "Arguments"
        tool["rules"] = [*tool.get("rules", []), {"when": "false", "then": "deny"}]
    config["tools"]["refund"]["once_per"] = {"key": ["order_id"], "group": "refunds"}
    config["tools"]["voucher"]["caps"][0]["group"] = "vouchers"
    report = replay("random")
    assert report["changed"] == []
    assert changes(report, "cannot_tell") == [("email", amount, "allow", "cannot_tell") for amount in (1, 2)]


def test_a_lowered_threshold_lists_exactly_the_calls_between(replay, config):
    config["tools"]["refund"]["rules"][0]["when"] = "args.amount > 300"
    assert changes(replay()) == [("refund", amount, "allow", "review") for amount in (301, 450, 500)]
    shown = replay("plain", "--as", "nobody")
    assert "verdict  allow -> review by " in shown
    assert shown.endswith("3 of 15 calls would get another verdict.\n")


def test_without_a_file_the_servers_record_is_replayed(server, replay, monkeypatch, capsys):
    monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-auditor")
    assert main(["replay", "--config", str(CONFIG), "--url", server.url, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == replay("random")


def test_a_raised_threshold_and_other_approvers_are_changes(replay, config):
    config["tools"]["refund"]["rules"][:2] = [{"when": "args.amount > 500", "then": "review", "approvers": ["finance"]}]
    assert changes(replay()) == [("refund", 501, "review", "review"), ("refund", 950, "deny", "review")]


def test_a_call_that_a_lower_cap_denies_leaves_room_for_later_ones(replay, config):
    config["tools"]["voucher"]["caps"][0]["max"] = 500
    assert changes(replay()) == [("voucher", 400, "allow", "deny")]
    config["tools"]["voucher"]["caps"][0]["max"] = 1250
    assert changes(replay()) == [("voucher", 400, "deny", "allow")]


def test_a_cap_remembers_the_calls_before_the_export(replay, exports):
    *_, refused = (each for each in records(exports["plain"]) if each["tool"] == "voucher")
    lines = [line for line in exports["plain"].splitlines(True) if refused["run_id"].encode() in line]
    assert replay(b"".join(lines)) == {"calls": 1, "changed": [], "cannot_tell": []}


@pytest.mark.parametrize(
    ("tool", "change", "expected"),
    [
        ("email", {"once_per": ["order_id"]}, [("email", 2, "allow", "deny"), ("email", None, "allow", "deny")]),
        ("get_order", {"untrusted": True}, [("email", None, "allow", "review")]),
        ("get_order", {"roles": ["manager"]}, [("get_order", None, "allow", "deny")]),
        (
            "get_order",
            {"rules": [{"when": "now > timestamp('2020-01-01T00:00:00Z')", "then": "strict"}]},
            [("get_order", None, "allow", "strict")],
        ),
        (
            "email",
            {"rules": [{"when": "calls.exists(c, c.tool == 'get_order')", "then": "confirm"}]},
            [("email", None, "allow", "confirm")],
        ),
    ],
)
def test_each_part_of_a_policy_is_replayed(replay, config, tool, change, expected):
    config["tools"][tool] |= change
    assert changes(replay()) == expected


def test_a_masked_value_that_a_rule_needs_cannot_tell_unless_another_rule_denies(replay, config):
    config["tools"]["email"]["rules"] = [
        {"when": "has(args.to) && args.to.endsWith('.com')", "then": "deny"},
        {"when": "has(args.amount) && args.amount == 2", "then": "deny"},
    ]
    report = replay()
    assert changes(report) == [("email", 2, "allow", "deny")]
    assert [each["reason"] for each in report["cannot_tell"]] == ["The record lacks args.to, which rule 1 reads."]


@pytest.mark.parametrize(
    ("tool", "kind", "reach"), [("write", "email", {"to": ["*@example.org"]}), ("query", "sql", {"tables": ["staff"]})]
)
def test_other_recipients_or_tables_cannot_tell(replay, config, tool, kind, reach):
    config["tools"][tool][kind] |= reach
    report = replay("odd")
    assert report["changed"] == []
    assert changes(report, "cannot_tell") == [(tool, None, then, "cannot_tell") for then in ("review", "deny")]


def test_what_a_tools_kind_refused_stays_refused_under_another_schema(replay, config):
    config["tools"]["get_order"]["parameters"]["title"] = "Arguments"
    query = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    config["tools"]["query"]["parameters"] = query
    report = replay("odd")
    assert (report["changed"], report["cannot_tell"]) == ([], [])


def test_a_refusal_closes_a_tool_if_the_approval_would_be_strict(replay, config):
    config["tools"]["close"]["approval"] = "review"
    config["tools"]["refund"]["rules"][0]["then"] = "strict"
    assert changes(replay("odd")) == [
        ("close", 1, "strict", "review"),
        ("close", 2, "deny", "review"),
        ("refund", 600, "review", "strict"),
        ("refund", 3, "allow", "deny"),
    ]


def test_a_call_that_would_now_run_takes_its_business_key(replay, config):
    config["tools"]["refund"]["rules"] = [{"when": "args.amount == 600", "then": "review"}]
    assert changes(replay("odd")) == [("refund", 950, "deny", "allow"), ("refund", 4, "allow", "deny")]


@pytest.mark.parametrize(("by", "changed", "blank"), [("args.to", 1, 0), ("args.to.size()", 0, 2)])
def test_a_cap_may_be_kept_by_a_masked_value_but_not_by_what_is_computed_from_it(replay, config, by, changed, blank):
    config["tools"]["email"] |= {"rules": [], "caps": [{"max": 1, "window": "1h", "by": by}]}
    report = replay()
    addressed = [[each for each in report[key] if "to" in each["arguments"]] for key in ("changed", "cannot_tell")]
    assert list(map(len, addressed)) == [changed, blank]


def test_a_python_tool_that_reads_its_variables_on_import_needs_none(replay, config, tmp_path):
    (tmp_path / "eager.py").write_text('import os\nos.environ["EAGER_URL"]\ndef look() -> None: ...\n')
    config["tools"]["look"] = {"python": "eager:look", "sandbox": {"env": {"EAGER_URL": "${EAGER_URL}"}}}
    assert replay()["changed"] == []


def test_a_fact_that_was_never_read_cannot_tell(replay, config):
    config["tools"]["refund"]["facts"]["order"]["arguments"]["to"] = "'elsewhere'"
    report = replay()
    assert (report["changed"], len(report["cannot_tell"])) == ([], len(AMOUNTS) - 1)


def test_expired_and_erased_records_cannot_tell(replay, exports):
    past = records(exports["plain"])
    runs = [each["run_id"] for each in past if each["type"] == "run.started"]
    kept = [each for each in past if (each["run_id"], each["type"]) != (min(runs), "run.started")]
    kept = [each | {"data": {}, "erased": {"by": "ops"}} if each["run_id"] == max(runs) else each for each in kept]
    report = replay("\n".join(map(json.dumps, kept)).encode())
    assert (report["calls"], report["changed"]) == (15, [])
    assert [each["tool"] for each in report["cannot_tell"]] == ["refund", "get_order", "email"]


def test_the_order_repeats_and_line_ends_of_a_file_do_not_matter(replay, exports, config):
    config["tools"]["voucher"]["caps"][0]["max"] = 500
    lines = exports["random"].splitlines() * 2
    random.Random(1).shuffle(lines)
    assert replay(b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines)) == replay("random")


@pytest.mark.parametrize("content", [b"time,id\n", b"[]\n", b"\xff\xfe{\x00", b'{"type": "call.held"'])
def test_a_file_that_is_no_export_is_refused(replay, content):
    assert "export.jsonl:1: this is no audit record" in replay(content, status=1)
