import pytest

from checkrein import ApiError, AsyncClient, Client
from tests.world import call, script

pytestmark = pytest.mark.usefixtures("signed_in")


@pytest.fixture
def as_ops(checkrein, monkeypatch, shop):
    monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-ops")
    return checkrein


@pytest.fixture
def at_limit(shop, order):
    return lambda: shop.wait(shop.start("hasty", script(call("get_order", order_id=order))).id)


def test_stop_holds_a_call_until_lift(as_ops, shop, world, order):
    stopped = as_ops("stop", "tool:reserve", "--comment", "A \x1b[2Jdrill")
    run = shop.start("support", script(call("reserve", order_id=order)), wait=30)

    assert (stopped.code, run.reason, world.actions(order)) == (0, "stopped", [])
    assert stopped.out == as_ops("stops").out
    assert all(word in stopped.out for word in ("tool:reserve", "ops", "drill"))
    assert "\x1b" not in stopped.out
    assert [each["target"] for each in as_ops("stops", "--json").json["items"]] == ["tool:reserve"]
    lifted = as_ops("lift", "tool:reserve")
    assert "Nothing is stopped." in lifted.out + lifted.err
    assert (shop.wait(run.id).status, world.actions(order)) == ("completed", ["reserve"])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("stop", "tool:reserv"), '"tool:reserve"'),
        (("stop", "reserve"), "tool:NAME"),
        (("stop", "tool: reserve"), "tool:NAME"),
        (("bulk", "cancel", "--status", "wating"), "waiting"),
        (("usage", "--since", "yesterday"), "since"),
    ],
)
def test_a_mistake_fails_and_says_what_to_write(as_ops, arguments, said):
    refused = as_ops(*arguments)
    assert (refused.code != 0, refused.out) == (True, "")
    assert said in refused.err


@pytest.mark.parametrize(("action", "status"), [("cancel", "cancelled"), ("resume", "completed")])
def test_bulk_previews_and_prints_the_options_that_act_on_just_those_runs(as_ops, shop, at_limit, action, status):
    command, shown = ("bulk", action, "--agent", "hasty"), [at_limit(), at_limit()]
    preview = as_ops(*command).out
    newer = at_limit()
    assert all(run.id in preview and shop.get_run(run.id).status == "needs_attention" for run in shown)

    assert "Asked 2 of 2" in as_ops(*command, *preview.partition("add: ")[2].split()).out
    assert [shop.wait(run.id).status for run in (*shown, newer)] == [status, status, "needs_attention"]
    assert as_ops("bulk", "resume", "--rounds", "5", "--yes", "--json").json["runs"] == [newer.id]
    assert shop.wait(newer.id).status == "completed"
    assert as_ops(*command).out == "No run matches.\n"


def test_usage_shows_a_row_for_each_name(as_ops, order):
    with Client(token="token-of-kiosk") as kiosk:
        kiosk.start("support", script(call("get_order", order_id=order)), wait=30)

    heading, *rows = (line.split() for line in as_ops("usage", "--by", "principal").out.splitlines())
    assert heading[:5] == ["PRINCIPAL", "RUNS", "ROUNDS", "CALLS", "TOKENS"]
    assert ["kiosk", "1", "2", "1", "40"] in [row[:5] for row in rows]
    assert [each["name"] for each in as_ops("usage", "--by", "tenant", "--json").json["items"]] == ["default"]


async def test_the_async_client_works_the_brakes(shop, world, order):
    async with AsyncClient(token="token-of-ops") as ops:
        [stop] = (await ops.stop("agent:support", comment="A drill")).items
        run = shop.start("support", script(call("reserve", order_id=order)), wait=30)
        assert (await ops.stops()).items == [stop]
        assert (await ops.steer_runs("cancel", reason="stopped")).changed == 0
        assert (await ops.steer_runs("cancel", reason="stopped", preview=False)).runs == [run.id]
        assert shop.wait(run.id).status == "cancelled"
        assert (await ops.lift_stop(stop.target)).items == []
        assert "support" in [total.name for total in (await ops.usage(since=3600)).items]
    assert world.actions(order) == []


def test_a_requester_cannot_stop_anything(shop):
    with pytest.raises(ApiError) as refusal:
        shop.stop("all")
    assert refusal.value.status == 403
