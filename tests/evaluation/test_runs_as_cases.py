"""Real runs on a real server, turned into cases and evaluated."""

from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from checkrein import CheckreinError, Client, testing
from checkrein.cases import case_as_yaml, case_from
from checkrein.text.visible import inert
from checkrein_eval.golden import GoldenFile
from deploy.local import Platform
from tests.evaluation.conftest import CONFIG
from tests.world import Reply, call, script

TOKENS = {f"{name.upper()}_TOKEN": f"the-token-of-{name}" for name in ("shop", "boss", "maria")}


@pytest.fixture(scope="module")
def server(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (config := folder / "checkrein.yaml").write_text(CONFIG.read_text().replace("rounds: 12", "rounds: 99"))
    with Platform(config, folder, {"API_URL": world.url, "LLM_BASE_URL": f"{world.url}/llm", **TOKENS}) as platform:
        yield platform


@pytest.fixture
def clients(server, monkeypatch):
    monkeypatch.setenv("CHECKREIN_URL", server.url)
    monkeypatch.setenv("CHECKREIN_TOKEN", TOKENS["SHOP_TOKEN"])
    with Client() as shop, Client(token=TOKENS["MARIA_TOKEN"]) as maria:
        yield shop, maria


def decide(client, run, decision, **more):
    [approval] = client.list_approvals(status="pending", run_id=run.id, wait=30).items
    client.decide(approval.id, decision, digest=approval.digest, **more)


def test_a_run_becomes_a_redacted_case_that_passes(clients, checkrein, evaluate, edit, world, order):
    (shop, maria), gone = clients, f"gone{order}"
    world.plan(gone, "get_order", Reply(404))
    world.plan(
        order, "get_order", *[Reply(body='{"total": 50, "mail": "ana@example.com", "a": "\u202e"}'.encode())] * 9
    )
    refunds = [call("refund_order", order_id=order, amount=amount) for amount in (51, 50, 40)]
    task = script(call("get_order", order_id=gone), *refunds, "Write to ana@example.com ${HOME}")
    run = shop.start("support", task, context={"customer": "ana@example.com"})
    decide(maria, run, "reject", comment="Too much.")
    decide(maria, run, "approve", arguments={"order_id": order, "amount": 30})
    shop.wait(run.id)

    printed, case = checkrein("case", run.id).out, checkrein("case", run.id, "--json").json
    Path("golden.yaml").write_text(printed)

    assert "ana@example.com" not in printed
    assert case["results"]["get_order"]["a"] == "\u202e"
    assert [each["code"] for each in case["expect"]["refused"]] == ["denied", "rejected"]
    assert [each["decision"] for each in case["approvals"]] == ["reject", "approve"]
    finished = evaluate(options=["--json"])
    assert finished.code == 0, finished.err
    assert '"amount":30} ran after review' in finished.json["cases"][0]["takes"][0]["story"][-1]
    edit("amount > facts", "amount < facts")
    assert evaluate().code == 1


def test_a_run_that_still_waits_is_no_case(clients, checkrein, order):
    run = clients[0].start("support", script(call("email_customer", order_id=order, to="x")))

    assert "has not ended" in checkrein("case", run.id).err


def test_a_record_that_lags_or_is_erased_gives_no_case():
    replies = [testing.call("get_order", order_id="A1"), "Done."]
    trial = testing.Platform().run("support", "Look", model=replies, results={"get_order": {}})
    lagging = [record for record in trial.timeline if record.stream == "planner"]

    with pytest.raises(CheckreinError, match="not all on record"):
        case_from(trial.run, lagging)
    with pytest.raises(CheckreinError, match="erased"):
        case_from(trial.run, [replace(record, data={}) for record in trial.timeline])


def test_a_case_has_the_reason_and_neither_a_persons_address_nor_a_calls_key(edit):
    edit("    roles: [manager]\n", "    approval: none\n    bind: {order_id: call.key}\n")
    responses = [{"tool": "close_account", "error": "Gone."}]
    replies = [testing.call("close_account"), [testing.call("close_account")] * 9]
    trial = testing.Platform().run(
        "support", "Look", model=replies, responses=responses, principal="ana@example.com", roles="requester"
    )
    case = case_from(trial.run, trial.timeline)

    assert "ana@example.com" not in case_as_yaml(case)
    assert (case["expect"]["reason"], case["responses"][0]["arguments"]) == ("call_limit", {})


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8))
@example(["no", "1e3", "0o7", "1_0", "2026-11-16", "~", "a\nb\n", "x\u00a0y", "\U000e0100", "=", {"<<": 1}, 2**70])
def test_any_value_comes_back_from_the_printed_case_as_it_was(value):
    printed = "\n".join(map(inert, case_as_yaml({"results": value}).split("\n")))
    Path("printed.yaml").write_text(printed)

    assert GoldenFile(Path("printed.yaml")).data["cases"] == [{"results": value}]
