"""Long runs and large or odd text fit through the database and the broker."""

from deploy.local import Platform
from tests.e2e.api import Api, body, codes, effects, only_on_kafka
from tests.world import HANG_UP, call, script

TOPICS = ["checkrein.inbox.planner", "checkrein.inbox.executor", "checkrein.inbox.audit"]


def run_for(api, order, rounds):
    emails = [call("email", order_id=order, note=f"{number:03}") for number in range(rounds)]
    # Padded, so that the input is as long for any number of rounds.
    request = {"agent": "tireless", "input": script(*emails).ljust(50_000)}
    run = api.finish(body(api.ask("shop", "POST", "/v1/runs", json=request), 202))
    assert effects(run) == [("email", "done")] * rounds
    api.recorded(run, "run.completed")
    return run


def test_stored_bytes_grow_in_step_with_the_rounds(config, variables, tmp_path, order):
    def stored_bytes(rounds):
        folder = tmp_path / str(rounds)
        with Platform(config, folder, variables) as platform, Api(platform.url, order) as api:
            run_for(api, order, rounds)
            platform.terminate("all")
        return sum(file.stat().st_size for file in (folder / "all-0").iterdir())

    assert stored_bytes(200) <= 2.5 * stored_bytes(100)


@only_on_kafka
def test_messages_between_services_do_not_grow_with_the_run(api, topics, order):
    runs = [run_for(api, order, rounds) for rounds in (10, 100)]

    for topic in TOPICS:
        records = topics.records(topic)
        short, long = (max(len(each.value) for each in records if each.key == run["id"].encode()) for run in runs)
        assert long <= 1.1 * short, topic


def test_an_output_too_large_for_a_kafka_record_holds_up_nothing(api, order):
    output = "語" * 400_000
    request = {"agent": "support", "input": script("OUTPUT").replace("OUTPUT", output)}
    run = api.finish(body(api.ask("shop", "POST", "/v1/runs", json=request), 202))

    assert run["output"] == output
    api.recorded(run, "run.started", "run.completed")
    assert effects(api.run(call("email", order_id=order))) == [("email", "done")]


def test_large_arguments_are_shown_and_sent_whole(api, world, order):
    note = "n" * 200_000
    run = api.start(call("wire", order_id=order, note=note))

    assert api.approve(run)["arguments"]["note"] == note
    api.finish(run)
    assert [each.arguments["note"] for each in world.received(order)] == [note]


def test_nul_survives_in_context_arguments_comment_resolution_and_output(api, world, order):
    text = "a\x00b"
    world.plan(order, "wire", HANG_UP)
    run = api.start(
        call("wire", order_id=order, note=text), call("payout", order_id=order + text), text, context={text: text}
    )
    approval = body(api.decide(api.pending(run), "approve", comment=text))
    body(api.resolve(api.unknown(run), "done", result=text))
    run = api.reach(run, "completed")

    assert (run["output"], run["context"], approval["votes"][0]["comment"]) == (text, {text: text}, text)
    assert [each.arguments["note"] for each in world.received(order)] == [text]
    assert codes(world.told(order)) == ["ok", "ok"]
    api.recorded(run, "approval.approved", "call.resolved", "run.completed")
