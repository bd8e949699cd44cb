"""A caller hears each step and each word once, in order, whatever breaks in between."""

import asyncio
import json
import threading

import pytest

from checkrein import ApiError, AsyncClient, Client
from checkrein.errors import UnavailableError
from checkrein_cli.main import main
from tests.e2e.api import problem, state
from tests.providers.server import CUT, DONE, chunk, streamed, tool_call, whole

in_both_modes = pytest.mark.parametrize("platform", ["embedded", "split"], indirect=True)


@pytest.fixture
def gate():
    """The model's server waits at it until it is set."""
    yield (gate := threading.Event())
    gate.set()


def text_of(events):
    """What a reader has on the screen for the last reply."""
    text = ended = ""
    for event in events:
        if event.type == "reply":
            assert text == event.text
            text, ended = "", text
        text = "" if event.type == "retract" else text + event.text * (event.type == "text")
    return text or ended


def until(events, is_enough):
    heard = []
    for event in events:
        heard.append(event)
        if is_enough(heard):
            return heard
    pytest.fail(f"the events ended with {heard}")


def until_text(events, text):
    return until(events, lambda heard: text_of(heard) == text)


def steps(events):
    return [event.type for event in events if event.type in ("reply", "result", "retract")]


@in_both_modes
def test_text_comes_while_the_model_is_still_writing(shop, start, gate):
    run = start(streamed("<th", "ink>hm</think>", "Hel", "lo ", "退", gate, "款", DONE), stream=True)
    events = shop.events(run["id"])
    heard = until_text(events, "Hello 退")
    gate.set()
    heard += events

    assert (text_of(heard), steps(heard)) == ("Hello 退款", ["reply"])
    assert (heard[-1].run.status, heard[-1].run.output) == ("completed", "Hello 退款")


@in_both_modes
def test_a_call_is_told_before_its_approval_and_any_event_can_be_resumed_from(api, shop, start, order):
    pay = tool_call("pay", {"order_id": order, "amount": 5})
    run = start(whole("Paying.", tool_calls=[pay]), whole("Paid."))
    events = shop.events(run["id"])
    heard = until(events, lambda heard: heard[-1].run and heard[-1].run.status == "waiting")
    [call] = next(event.calls for event in heard if event.calls)
    assert (call.tool, call.arguments["order_id"]) == ("pay", order)
    api.approve(run)
    heard += events

    assert steps(heard) == steps(shop.events(run["id"])) == ["reply", "result", "reply"]
    assert [(event.call, event.result["ok"]) for event in heard if event.call] == [(call.id, True)]
    for number, event in enumerate(heard, 1):
        resumed = [*heard[:number], *shop.events(run["id"], after=event.id)]
        assert (steps(resumed), text_of(resumed), resumed[-1].run.status) == (steps(heard), "Paid.", "completed")


def test_the_text_of_a_broken_stream_is_retracted_and_its_call_does_not_run(shop, start, world, order, gate):
    look = chunk(tool_calls=[tool_call("look", {"order_id": order})])
    run = start(streamed("Wrong", look, gate, CUT), streamed("Right.", DONE), stream=True)
    events = shop.events(run["id"])
    early = until_text(events, "Wrong")
    gate.set()

    for rest in (list(events), list(shop.events(run["id"], after=early[-1].id))):
        assert (steps(rest), text_of(early + rest)) == (["retract", "reply"], "Right.")
    assert world.actions(order) == []


@pytest.mark.parametrize("ending", ["cut off", "cancelled"])
def test_text_that_never_becomes_a_reply_is_retracted(shop, start, gate, ending):
    run = start(streamed("Almost", gate, chunk("length"), DONE), stream=True)
    events = shop.events(run["id"])
    until_text(events, "Almost")
    gate.set() if ending == "cut off" else shop.cancel(run["id"])
    rest = list(events)

    assert (steps(rest), rest[-1].run.status) == (["retract"], "failed" if ending == "cut off" else "cancelled")


@in_both_modes
def test_the_sdk_carries_on_across_the_death_of_every_planner(platform, shop, start, gate):
    run = start(streamed("First try", gate), streamed("Second try.", DONE), stream=True)
    events = shop.events(run["id"])
    heard = until_text(events, "First try")
    replicas = range(len(platform.ports.get("planner", [0])))
    for replica in replicas:
        platform.kill("planner", replica)
    for replica in replicas:
        platform.start("planner", replica)
    heard += events

    assert (text_of(heard), steps(heard), heard[-1].run.status) == ("Second try.", ["retract", "reply"], "completed")


@pytest.mark.parametrize("platform", ["split"], indirect=True)
def test_a_stream_goes_on_in_mid_reply_on_any_replica(platform, shop, start, gate):
    run = start(streamed("One, ", gate, "two.", DONE), stream=True)
    last = until_text(shop.events(run["id"]), "One, ")[-1]
    gate.set()

    for port in platform.ports["planner"]:
        with Client(f"http://127.0.0.1:{port}", "token-of-shop") as replica:
            rest = list(replica.events(run["id"], after=last.id))
        assert "".join(event.text for event in rest if event.type == "text") == "two."


def test_a_stream_that_only_keeps_alive_meets_the_deadline(api, start, gate):
    run = api.finish(start(streamed("Hm", b": busy\n\n", gate), agent="hasty"))

    assert state(run) == ("needs_attention", "model_unavailable")
    assert "timeout" in run["detail"]


def test_a_model_is_streamed_only_if_the_run_or_its_config_asks_and_it_can_be(api, start, models, order):
    for fields in ({}, {"stream": True}, {"agent": "streamed"}, {"agent": "unstreamed", "stream": True}):
        assert api.finish(start(whole("Hi."), **fields))["output"] == "Hi."

    assert [each.body.get("stream") for each in models.asked(order)] == [None, True, True, None]


def test_steps_show_no_thinking_and_no_more_personal_data_than_the_timeline(api, start, order):
    look = tool_call("look", {"order_id": "ann@example.com", "email": "ann@example.com"})
    run = api.finish(start(whole(reasoning="private", tool_calls=[look]), whole("Done.")))

    text = api.ask("auditor", "GET", f"/v1/runs/{run['id']}/events").text

    assert all(word in text for word in ("event: reply", "event: result", "email"))
    assert not any(word in text for word in ("private", "ann@"))


@in_both_modes
def test_over_plain_http_the_stream_ends_with_the_run(api, start):
    path = f"/v1/runs/{start(whole('Hi.'))['id']}/events"
    response = api.ask("shop", "GET", path)
    last = dict(line.split(": ", 1) for line in response.text.split("\n\n")[-2].splitlines())

    assert response.headers["Content-Type"] == "text/event-stream"
    assert (last["event"], json.loads(last["data"])["run"]["output"]) == ("status", "Hi.")
    assert api.ask("shop", "GET", path, {"Last-Event-ID": last["id"]}).status_code == 204
    assert api.ask("shop", "GET", path, params={"after": last["id"]}).status_code == 204
    assert "Copy it whole" in problem(api.ask("shop", "GET", path, {"Last-Event-ID": "17"}), 400)
    problem(api.ask("other", "GET", path), 404)


@in_both_modes
def test_the_async_client_follows_a_run_across_a_restart(platform, api, start, order):
    run = start(whole(tool_calls=[tool_call("pay", {"order_id": order})]), whole("Paid."))

    async def follow():
        async with AsyncClient(platform.url, "token-of-shop") as client:
            async for event in client.events(run["id"]):
                yield event
                if event.run and event.run.status == "waiting":
                    assert platform.terminate("gateway") == 0
                    platform.start("gateway")
                    api.approve(run)

    async def gather():
        return [event async for event in follow()]

    heard = asyncio.run(gather())
    assert (steps(heard), text_of(heard)) == (["reply", "result", "reply"], "Paid.")


def test_the_sdk_gives_up_on_a_refusal_and_on_a_server_that_stays_away(platform, shop, start, order):
    with pytest.raises(ApiError, match="404"):
        next(shop.events("run_absent"))
    events = shop.events(start(whole(tool_calls=[tool_call("pay", {"order_id": order})]))["id"], patience=0.2)
    next(events)
    platform.kill("planner")
    with pytest.raises(UnavailableError):
        list(events)
    platform.start("planner")


def test_the_command_prints_steps_and_text_that_cannot_act_on_the_terminal(
    platform, models, order, monkeypatch, capsys
):
    monkeypatch.setenv("CHECKREIN_URL", platform.url)
    monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-shop")
    models.plan(
        order, whole(tool_calls=[tool_call("look", {"order_id": order})]), streamed("A\x1b[2J\n", "status", DONE)
    )

    assert main(["run", "support", order, "--stream"]) == 0
    started, proposal, result, *rest = capsys.readouterr().out.splitlines()
    assert proposal == f'proposes look {{"order_id":"{order}"}}'
    assert result.startswith('result   look {"ok":true')
    assert rest == ["| A\\u001b[2J", "| status", "", "status   completed", "effects  none"]
    assert main(["watch", started.removeprefix("Run "), "--json"]) == 0
    types = [json.loads(line)["type"] for line in capsys.readouterr().out.splitlines()]
    assert types == ["reply", "result", "text", "reply", "status"]


def test_a_run_that_continues_another_tells_only_its_own_steps(api, shop, start, order):
    first = api.finish(start(whole(tool_calls=[tool_call("look", {"order_id": order})]), whole("Found.")))
    events = list(shop.events(start(streamed("Again.", DONE), continues=first["id"], stream=True)["id"]))

    assert (steps(events), text_of(events)) == (["reply"], "Again.")
