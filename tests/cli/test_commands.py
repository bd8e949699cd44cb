import signal
from pathlib import Path

import pytest

from tests.e2e.api import eventually
from tests.world import HANG_UP, Reply, call, script

pytestmark = pytest.mark.usefixtures("signed_in")


@pytest.fixture
def held_refund(shop, order):
    def hold(**arguments):
        run = shop.start("support", script(call("refund", order_id=order, **arguments)))
        [approval] = shop.list_approvals(run_id=run.id, wait=30).items
        return approval

    return hold


def test_run_prints_each_record_once_and_then_the_outcome(checkrein, shop, order):
    followed = checkrein("run", "support", script(call("reserve", order_id=order), "Reserved."))
    heading, *lines = followed.out.partition("\n\n")[0].splitlines()
    recorded = [record.type for record in shop.iter_timeline(heading.removeprefix("Run "))]
    assert followed.code == 0
    assert sorted(line.split()[1] for line in lines) == sorted(recorded)
    assert "status   completed\neffects  reserve  done" in followed.out
    assert followed.out.endswith("output   Reserved.\n")


def test_run_reads_standard_input_and_prints_one_json_document(spawn):
    process = spawn("run", "support", "-", "--json", "--context", '{"customer": 18446744073709551617}')
    out, err = process.communicate(script("Hello."))
    assert process.returncode == 0
    assert '"context": {"customer": 18446744073709551617}' in out
    assert out.count("\n") == 1
    assert "run.completed" in err


def test_run_with_the_same_key_gives_the_same_run(checkrein, shop, order):
    first, second = (checkrein("run", "support", script("Hi."), "--key", order, "--no-follow").out for _ in range(2))
    assert first == second
    assert shop.wait(first.strip()).output == "Hi."


def test_a_failed_run_exits_with_1(checkrein, world, order):
    world.plan(order, "model", Reply(status=400))
    failed = checkrein("run", "support", script(key=order), "--json")
    assert (failed.code, failed.json["status"]) == (1, "failed")


def test_a_run_at_its_limit_exits_with_4_and_resumes_under_a_new_one(checkrein, shop, order):
    stopped = checkrein("run", "hasty", script(call("get_order", order_id=order), "Found."), "--json")
    assert (stopped.code, stopped.json["reason"]) == (4, "round_limit")
    assert "--rounds N" in checkrein("show", stopped.json["id"]).out
    assert checkrein("resume", stopped.json["id"], "--rounds", "5", "--time", "10m", "--as", "ops").code == 0
    assert shop.wait(stopped.json["id"]).output == "Found."


def test_ctrl_c_exits_with_130_and_leaves_the_run_waiting(spawn, shop, order):
    process = spawn("run", "support", script(call("refund", order_id=order)))
    run_id = process.stdout.readline().split()[1]
    next(line for line in process.stdout if line.startswith("Waiting"))
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert process.stderr.read() == f"The run is not cancelled. To see it: checkrein show {run_id}\n"
    assert shop.wait(run_id, until=None).status == "waiting"


def test_approve_shows_the_exact_arguments_that_then_run(checkrein, shop, world, order, held_refund):
    approval = held_refund(account=2**63 + 1, note="\x1b[2K\u202e" + "x" * 1000)
    approved = checkrein("approve", approval.id, "--as", "maria", "--comment", "Looks right")
    assert approved.code == 0
    assert f'"account":{2**63 + 1}' in approved.out
    assert r"\u001b[2K\u202e" + "x" * 1000 in approved.out
    assert shop.wait(approval.run_id).status == "completed"
    assert [each.arguments for each in world.received(order)] == [approval.arguments]
    assert "approve by maria: Looks right" in checkrein("approvals", "--status", "all", "--run", approval.run_id).out


def test_a_rejected_call_runs_nothing(checkrein, shop, world, order, held_refund):
    approval = held_refund()
    assert checkrein("reject", approval.id, "--as", "maria", "--json").json["status"] == "rejected"
    assert [effect.outcome for effect in shop.wait(approval.run_id).effects] == ["not_done"]
    assert world.received(order) == []


@pytest.mark.parametrize(("options", "status"), [([], 403), (["--as", "maria", "--digest", "0" * 64], 409)])
def test_ones_own_request_or_another_digest_is_not_approved(checkrein, held_refund, options, status):
    approval = held_refund()
    refused = checkrein("approve", approval.id, *options)
    assert refused.code == 1
    assert f"({status} " in refused.err
    assert [each["id"] for each in checkrein("approvals", "--run", approval.run_id, "--json").json["items"]] == [
        approval.id
    ]


def test_cancel_ends_a_waiting_run(checkrein, shop, held_refund):
    approval = held_refund()
    assert checkrein("cancel", approval.run_id).code == 0
    assert shop.wait(approval.run_id).status == "cancelled"


def test_rollback_undoes_an_effect(checkrein, shop, world, order):
    run = shop.wait(shop.start("support", script(call("reserve", order_id=order))).id)
    assert checkrein("rollback", run.id, "--as", "ops").code == 0
    assert shop.wait(run.id).status == "rolled_back"
    assert world.actions(order) == ["reserve", "release"]


def test_an_unknown_outcome_is_listed_and_resolved(checkrein, shop, world, order):
    world.plan(order, "reserve", HANG_UP)
    stopped = checkrein("run", "support", script(call("reserve", order_id=order), key=order))
    assert stopped.code == 4
    assert "checkrein calls" in stopped.out
    [unknown] = checkrein("calls", "--as", "ops", "--json").json["items"]
    assert unknown["idempotency_key"] in checkrein("calls", "--as", "ops").out

    assert checkrein("resolve", unknown["id"], "done", "--result", '{"id": "R7"}', "--as", "ops").code == 0
    eventually(lambda: shop.wait(unknown["run_id"]).status == "completed")
    assert world.told(order) == [{"ok": True, "result": {"id": "R7"}}]
    assert world.actions(order) == ["reserve"]


def test_runs_are_filtered_and_paged(checkrein, shop):
    older, newer = (shop.wait(shop.start("paged", script()).id).id for _ in range(2))
    first = checkrein("runs", "--agent", "paged", "--status", "completed", "--limit", "1").out
    second = checkrein("runs", "--agent", "paged", "--json", *first.split()[-2:]).json
    assert first.splitlines()[1].startswith(newer)
    assert [run["id"] for run in second["items"]] == [older]
    assert checkrein("runs", "--agent", "paged", "--status", "failed").out == "No runs.\n"


def test_what_a_model_writes_reaches_the_terminal_as_text(checkrein):
    reply = "\x1b]0;title\x07\rpaid\u202e"
    followed = checkrein("run", "support", script(reply)).out
    run_id = followed.split()[1]
    as_json = checkrein("show", run_id, "--json")
    for out in (followed, checkrein("show", run_id).out, as_json.out):
        assert r"\u001b]0;title\u0007\rpaid\u202e" in out
        assert out.replace("\n", "").isprintable()
    assert as_json.json["run"]["output"] == reply
    assert as_json.json["timeline"][0]["type"] == "run.started"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["show", "nothing"], "(404 "),
        (["run", "nobody", "hello"], "nobody"),
        (["runs", "--status", "asleep"], "status"),
        (["runs", "--as", "no-one"], "NO_ONE_TOKEN is not set"),
        (["runs", "--url", "no scheme"], "address is not usable"),
        (["calls"], "(403 "),
        (["dead-letters", "show", "nothing", "--as", "ops"], "(404 "),
    ],
)
def test_a_refusal_is_one_line_and_exit_code_1(checkrein, arguments, cause):
    refused = checkrein(*arguments)
    assert (refused.code, refused.out, refused.err.count("\n")) == (1, "", 1)
    assert cause in refused.err


def test_an_unreachable_server_is_one_line_and_exit_code_3(checkrein, dead_url):
    refused = checkrein("runs", "--url", dead_url)
    assert (refused.code, refused.err.count("\n")) == (3, 1)
    assert dead_url in refused.err


def test_the_env_file_supplies_only_what_is_not_set(checkrein, dead_url):
    Path(".env").write_text(f"CHECKREIN_URL={dead_url}\nON_CALL_TOKEN=token-of-ops\n")
    assert checkrein("dead-letters", "--as", "on-call").out == "No dead letters.\n"
