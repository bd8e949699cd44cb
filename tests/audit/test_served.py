"""An auditor's day, through the command and the SDK, embedded and on Kafka."""

import csv
import io
import json
from pathlib import Path

import pytest
from msgspec.json import encode

from checkrein import AsyncClient, Client
from checkrein.audit import lines
from checkrein.audit.signatures import Notary
from checkrein.resources import ChainHead, Checkpoint, moment
from checkrein.trust.keys import CHECKPOINT_PRIVATE, CHECKPOINT_PUBLIC, checkpoint_key, ensure_keys
from checkrein_cli.main import main
from tests.e2e.api import body, eventually, only_embedded, only_on_kafka, problem
from tests.world import call


@pytest.fixture(scope="session")
def config():
    return Path(__file__).with_name("checkrein.yaml")


@pytest.fixture
def auditor(platform):
    with Client(platform.url, "token-of-auditor") as client:
        yield client


@pytest.fixture
def checkrein(platform, monkeypatch, capsys, tmp_path):
    """Run the command as the auditor, with the server's data folder. Returns its code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHECKREIN_URL", platform.url)
    monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-auditor")
    monkeypatch.setenv("CHECKREIN_DATA_DIR", str(platform.checkpoint_keys.parents[1]))
    return lambda *arguments: (main(list(map(str, arguments))), "".join(capsys.readouterr()))


def approved_refund(api):
    run = api.start(call("refund", order_id="A1", amount=900), call("refund", order_id="A1", amount=40))
    api.approve(run)
    return api.finish(run)


def save(checkrein, name, *arguments):
    code, text = checkrein("audit", *arguments)
    assert code == 0, text
    Path(name).write_text(text)
    return text


def test_the_record_says_who_asked_who_approved_and_what_ran(api, auditor, checkrein):
    run = approved_refund(api)
    api.recorded(run, "run.completed", "call.succeeded", "approval.approved")

    verdicts = [(each.verdict, each.principal) for each in auditor.iter_records(trace_id=run["trace_id"], limit=3)]
    assert [each for each in reversed(verdicts) if each[0]] == [
        ("denied", "shop"),
        ("held", "shop"),
        ("approved", "maria"),
        ("allowed", "shop"),
    ]
    assert "by maria" in checkrein("audit", "search", "--run", run["id"], "--principal", "maria")[1]
    table = save(checkrein, "a.csv", "export", "--format", "csv", "--run", run["id"], "--verdict", "allowed")
    [row] = csv.DictReader(io.StringIO(table.removeprefix("\ufeff")))
    assert json.loads(row["data"])["arguments"] == {"order_id": "A1", "amount": 40}
    assert api.items("rival", "/v1/audit/records", run_id=run["id"]) == []
    assert run["id"] not in api.ask("rival", "GET", "/v1/audit/export").text

    save(checkrein, "kept.json", "checkpoint")
    text = save(checkrein, "a.jsonl", "export")
    assert checkrein("audit", "verify", "a.jsonl", "--checkpoint", "kept.json")[0] == 0
    Path("a.jsonl").write_text(text.replace('"approver":"maria"', '"approver":"mario"'))
    code, said = checkrein("audit", "verify", "a.jsonl")
    first = next(json.loads(line) for line in text.splitlines() if '"approver":"maria"' in line)
    assert (code, f"record {first['id']} has been changed" in said) == (1, True)


def test_operator_actions_are_recorded_with_their_principal(api, auditor):
    body(api.ask("ops", "PUT", "/v1/stops/tool:refund", json={"comment": "drill"}))
    body(api.ask("ops", "DELETE", "/v1/stops/tool:refund"))
    body(api.ask("ops", "POST", "/v1/runs/bulk", json={"action": "resume", "preview": False}))
    records = eventually(lambda: list(auditor.iter_records(principal="ops")), lambda found: len(found) == 3)
    assert [(each.type, each.run_id, each.tool) for each in records] == [
        ("runs.steered", None, None),
        ("stop.lifted", None, "refund"),
        ("stop.set", None, "refund"),
    ]
    assert records[1].number == records[2].number + 1
    assert [each.id for each in auditor.iter_records(trace_id=records[2].trace_id)] == [records[2].id]


def test_each_service_records_its_config_without_secrets_or_other_tenants(api):
    def loaded():
        return {
            each["stream"]: each["data"] for each in api.items("auditor", "/v1/audit/records", type="config.loaded")
        }

    told = eventually(loaded, lambda found: len(found) == 4)
    assert len({data["version"] for data in told.values()}) == 1
    assert told["executor"]["config"]["tools"]["refund"]["rules"] == [{"when": "args.amount > 500", "then": "deny"}]
    assert told["planner"]["config"]["agents"]["support"]["instructions"] == "You handle returns."
    assert told["approval"]["config"]["principals"]["maria"] == {"roles": ["approver"]}
    assert [word for word in ("planted", "token-of", "rival", "127.0.0.1") if word in json.dumps(told)] == []


@only_on_kafka
def test_with_the_audit_service_down_nothing_is_lost(topics, platform, api, checkrein):
    platform.terminate("audit")
    runs = [approved_refund(api) for _ in range(3)]
    platform.start("audit")
    for run in runs:
        api.recorded(run, "run.started", "call.refused", "approval.approved", "call.succeeded", "run.completed")
    events = eventually(lambda: topics.events("checkrein.checkpoints"))
    Path("kept.jsonl").write_text("\n".join(map(json.dumps, events)))
    save(checkrein, "a.jsonl", "export")
    code, said = checkrein("audit", "verify", "a.jsonl", "--checkpoint", "kept.jsonl", "--json")
    assert (code, json.loads(said)["gaps"], json.loads(said)["kept"] > 0) == (0, [], True)


@only_embedded
async def test_an_export_verifies_however_its_lines_were_saved(platform, checkrein, tmp_path):
    async with AsyncClient(platform.url, "token-of-auditor") as client:
        await client.export_records(content := io.BytesIO())
    (tmp_path / "a.jsonl").write_bytes(b"\xef\xbb\xbf" + content.getvalue().replace(b"\n", b"\r\n\r\n"))
    assert checkrein("audit", "verify", "a.jsonl")[0] == 0


@only_embedded
def test_verify_trusts_the_key_that_it_is_given_and_no_other(platform, checkrein, monkeypatch):
    save(checkrein, "a.jsonl", "export")
    monkeypatch.setenv("CHECKREIN_DATA_DIR", "elsewhere")
    assert checkrein("audit", "verify", "a.jsonl") == (
        1,
        "elsewhere has no checkpoint key to trust. Pass --key, or set CHECKREIN_DATA_DIR.\n",
    )
    ensure_keys(Path("elsewhere"))
    assert "not trusted" in checkrein("audit", "verify", "a.jsonl")[1]
    for key in (platform.checkpoint_keys, platform.checkpoint_keys.read_text().split()[-1]):
        assert checkrein("audit", "verify", "a.jsonl", "--key", key)[0] == 0


@only_embedded
def test_the_key_can_be_rotated(platform, api, checkrein):
    save(checkrein, "old.jsonl", "export")
    before = json.loads(checkrein("keys", "--json")[1])
    after = json.loads(checkrein("keys", "--rotate", "--json")[1])
    assert {name for name in before if before[name] != after[name]} == {CHECKPOINT_PRIVATE, CHECKPOINT_PUBLIC}
    platform.terminate("audit")
    platform.start("audit")
    approved_refund(api)
    save(checkrein, "new.jsonl", "export")
    assert checkrein("audit", "verify", "new.jsonl", "--checkpoint", "old.jsonl")[0] == 0
    assert "not trusted" in checkrein("audit", "verify", "new.jsonl", "--key", before[CHECKPOINT_PUBLIC])[1]


def test_verify_lists_every_gap_and_fails_for_an_old_one(tmp_path, capsys):
    key, export = ensure_keys(tmp_path), tmp_path / "a.jsonl"
    envelope = lines.Envelope(
        0, 1, "id", "default", "run_1", "", "shop", "planner", 3, "any", moment(0), "", None, None
    )
    line = lines.write_line(lines.FIRST_HASH.encode(), envelope, b"", b"{}")
    head = ChainHead(0, 1, lines.stated_hash(line).decode(), 0, lines.FIRST_HASH)
    for seconds, code in ((59, 0), (61, 4)):
        signed = Notary(checkpoint_key(tmp_path)).sign(Checkpoint("default", moment(seconds), [head], []))
        export.write_bytes(encode(signed) + b"\n" + line)
        assert main(["audit", "verify", str(export), "--key", key[CHECKPOINT_PUBLIC]]) == code
        assert "run_1  planner  lacks 2 of 3" in capsys.readouterr().out


@only_embedded
def test_bad_input_gets_a_cause_and_a_remedy(api, checkrein):
    save(checkrein, "a.jsonl", "export")
    save(checkrein, "part.jsonl", "export", "--type", "config.loaded")
    Path("junk").write_bytes(b"\xff\xfe[" * 99)
    Path("empty").touch()
    for arguments, cause in [
        (["absent"], "No such file"),
        (["part.jsonl"], "no filter"),
        (["junk"], "not the checkpoint"),
        (["empty"], "not the checkpoint"),
        (["a.jsonl", "--checkpoint", "junk"], "not a checkpoint"),
        (["a.jsonl", "--checkpoint", "empty"], "no kept checkpoint"),
        (["a.jsonl", "--key", "junk"], "neither a public key"),
        (["a.jsonl", "--key", "empty"], "not trusted"),
    ]:
        code, said = checkrein("audit", "verify", *arguments)
        assert (code, cause in said) == (1, True), said
    for query in ({"since": "soon"}, {"verdict": "fine"}, {"after": "x"}, {"trace_id": "1"}):
        assert f"query.{next(iter(query))}" in problem(
            api.ask("auditor", "GET", "/v1/audit/records", params=query), 422
        )
    odd = {
        "principal": "\0'",
        "since": "0001-01-01",
        "until": "9999-12-31T23:59:59-23:00",
        "after": f"1.0:{'9' * 9}:0:{'9' * 18}",
    }
    assert body(api.ask("auditor", "GET", "/v1/audit/records", params=odd))["items"] == []
