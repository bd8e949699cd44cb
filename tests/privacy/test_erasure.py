"""One subject leaves every table, nobody else does, and the chain still verifies."""

import json
from pathlib import Path

import pytest

from checkrein.kin import Kin
from checkrein.redaction import Redactor
from checkrein.redaction.mentions import Mentions
from checkrein_cli.main import main
from tests.e2e.api import codes, eventually, only_embedded, only_on_kafka, problem, state
from tests.world import Reply, call, script


@pytest.fixture
def command(platform, capsys, monkeypatch):
    def run(who, *arguments):
        monkeypatch.setenv("CHECKREIN_URL", platform.url)
        monkeypatch.setenv("CHECKREIN_TOKEN", f"token-of-{who}")
        return main(arguments), capsys.readouterr().out

    return run


def finished(client, erasure):
    return eventually(lambda: client("ops").get_erasure(erasure.id, wait=5), lambda erasure: not erasure.is_busy)


def test_a_subject_is_erased_from_every_table(api, client, command, world, order, tables_with, platform, tmp_path):
    email, customer, name = f"{order}@example.com", f"C-{order}", f"Name{order[-8:]}"
    long = {"filler": "x" * 40_000, "email": email, "name": name}
    world.plan(f"{order}-long", "get_customer", Reply(body=json.dumps(long).encode()))
    approved = api.start(call("refund", order_id=f"{order}-1", note=f"{name} <{email.upper()}>"))
    api.approve(approved, comment=f"I know {name}")
    api.finish(approved)
    noted = api.run(call("save_memory", note=f"{name} likes tea"), context={"customer": customer})
    by_result = api.run(call("get_customer", order_id=f"{order}-long"))
    continued = api.run(continues=approved["id"])
    bystander = api.run(call("email", order_id=f"{order}-2", note=f"x.{email} {customer}0"))
    foreign = api.run(call("email", order_id=f"{order}-3", note=email), who="rival")
    theirs = sorted(run["id"] for run in (approved, noted, by_result, continued))
    for run in (approved, noted, by_result, continued, bystander):
        api.recorded(run, "run.completed")
    before = tables_with(name)
    assert before >= {"planner_shelves", "planner_transcripts", "approval_requests", "payloads", "audit_records"}

    found = json.loads(command("auditor", "audit", "search", "--value", email, "--json")[1])["items"]
    assert {each["run_id"] for each in found} == {approved["id"], continued["id"], None}  # None: the search itself.
    code, preview = command("ops", "erase", email, customer, "--json")
    assert (code, json.loads(preview)["runs"], json.loads(preview)["notes"]) == (0, theirs, 1)
    assert command("ops", "erase", email, customer, "--yes", "--max-runs", "3")[0] == 1
    assert tables_with(name) == before

    code, said = command("ops", "erase", email, customer, "--yes")

    assert (code, said.splitlines()[-1]) == (0, "The subject is erased.")
    assert tables_with(name) == set()
    for run in (approved, noted, by_result, continued):
        problem(api.ask("ops", "GET", f"/v1/runs/{run['id']}"), 404)
        assert {(bool(each["erased"]), str(each["data"])) for each in api.timeline(run)} == {(True, "{}")}
    assert [state(api.read(run)) for run in (bystander, foreign)] == [("completed", None)] * 2
    assert not any(each.get("erased") for each in api.timeline(bystander))
    [done] = [
        each
        for each in api.items("auditor", "/v1/audit/records", type="erasure.done")
        if each["data"]["runs"] == theirs
    ]
    assert (done["principal"], done["data"]["records"]) == ("ops", sum(len(api.timeline({"id": id})) for id in theirs))
    assert done["data"]["erasure_id"] in command("auditor", "erasures")[1]

    (tmp_path / "export").write_bytes(api.ask("auditor", "GET", "/v1/audit/export").content)
    [key] = Path(platform.processes.get("audit", platform.processes.get("all"))[0].log).parent.glob(
        "*/keys/checkpoint.pub"
    )
    assert command("auditor", "audit", "verify", str(tmp_path / "export"), "--key", str(key))[0] == 0
    api.run(call("refund", order_id=f"{order}-1"), key=f"{order}-again")
    assert codes(world.told(f"{order}-again")) == ["already_done"]


@only_embedded
def test_an_unfinished_run_is_erased_when_it_ends_even_after_a_crash(api, client, platform, world, order, tables_with):
    email = f"{order}@example.com"
    run = api.start(call("refund", order_id=order, note=email))
    api.pending(run)
    erasure = client("ops").erase(email)
    platform.kill("audit")
    platform.start("audit")

    erasure = finished(client, erasure)
    assert (erasure.status, erasure.unfinished) == ("erasing", [run["id"]])
    api.approve(run)
    eventually(lambda: client("ops").get_erasure(erasure.id).status == "done")

    assert world.received(order, "refund")[0].arguments["note"] == email
    assert tables_with(order) == set()


@only_embedded
def test_the_record_of_a_run_that_was_purged_long_ago_is_found_by_pseudonym(
    api, client, order, reconfigure, tables_with
):
    run = api.run(call("email", order_id=order, note="打电话给+86 139-0000-1111"))
    reconfigure("planner", keep_runs="1s")
    eventually(lambda: tables_with(order) == {"audit_records"})
    reconfigure("planner")

    erasure = finished(client, client("ops").erase("13900001111"))

    assert (erasure.status, erasure.runs) == ("done", [run["id"]])
    assert tables_with(order) == set()


@only_embedded
def test_the_runs_that_have_heard_from_a_subjects_run_go_too_and_the_files_keep_no_trace(api, client, platform, order):
    email, name = f"{order}@example.com", f"Name{order[-8:]}"
    first = api.run(call("ask_clerk", task=script(f"{name} has paid.", key=f"{order}-clerk")), f"Mail {email}.")
    [child] = first["children"]
    api.recorded(first, "run.completed")

    erasure = finished(client, client("ops").erase(email))

    assert erasure.runs == sorted([first["id"], child])
    folder = Path(platform.processes["all"][0].env["CHECKREIN_DATA_DIR"])
    assert [file.name for file in folder.glob("checkrein.db*") if name.encode() in file.read_bytes()] == []


def test_an_heir_is_a_later_run_of_the_conversation_a_sub_agent_or_a_parent():
    kin = Kin()
    for run, parent, continues in [("b", None, "a"), ("c", None, "b"), ("b1", "b", None), ("c1", "c", None)]:
        kin.add(run, parent=parent, continues=continues)

    assert kin.with_heirs(["b1"]) == {"b", "b1", "c", "c1"}


@only_on_kafka
def test_a_subjects_dead_letters_go_too(api, client, topics, order, tables_with):
    place = topics.send("privacy.tickets", f"not JSON, from {order}@example.com".encode())
    [letter] = eventually(
        lambda: [
            each
            for each in api.items("ops", "/v1/dead-letters")
            if (each["topic"], each["offset"]) == (place[0], place[2])
        ]
    )

    assert finished(client, client("ops").erase(f"{order}@example.com")).dead_letters == 1
    assert tables_with(letter["id"][-17:]) == {"audit_erasures"}


@only_embedded
@pytest.mark.parametrize("values", [[], ["ab"], ["   -"], ["a" * 201]])
def test_a_value_that_cannot_stand_for_one_subject_is_refused(api, values):
    assert "values" in problem(api.ask("ops", "POST", "/v1/erasures", json={"values": values}), 422)


@pytest.mark.parametrize(
    ("value", "text", "is_mentioned"),
    [
        ("jane@example.com", "To Jane@Example.com.", True),
        ("jane@example.com", "mary.jane@example.com", False),
        ("jane@example.com", "jane@example.com.au", False),
        ("jane@example.com", "?to=jane%40example.com&x", True),
        ("C12", "one\nC12", True),
        ("C12", "C123 AC12 C12-B", False),
        ("13812345678", "+8613812345678", True),
        ("+86 138 1234 5678", "电话１３８-１２３４-５６７８。", True),
        ("张三", "请联系张三。", True),
        ('Jane "JJ" Müller', 'from jane "jj" MÜLLER', True),
    ],
)
def test_a_mention_is_the_whole_value_in_any_spelling(value, text, is_mentioned):
    mentions = Mentions([value], [Redactor().pseudonym(value)])

    for stored in (json.dumps(text, ensure_ascii=False), json.dumps(json.dumps({"text": text}))):
        assert mentions.occur_in(stored.encode()) == is_mentioned
