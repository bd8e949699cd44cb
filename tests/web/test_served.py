"""Operations, `select`, `errors` and OAuth in a whole platform."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from deploy.local import Platform
from tests.e2e.api import codes, state
from tests.world import HANG_UP, Reply, World, call

SECRET, TOKEN = "the-client-secret", "the-access-token"


class WorldWithTokens(World):
    def application(self):
        async def issue(request):
            return web.json_response({"access_token": TOKEN})

        app = super().application()
        app.router.add_post("/token", issue)
        return app


@pytest.fixture(scope="module")
def world():
    with WorldWithTokens() as world:
        yield world


@pytest.fixture(scope="module")
def platform(world, tmp_path_factory):
    variables = {"WORLD_URL": world.url, "TOKEN_URL": f"{world.url}/token", "CLIENT_SECRET": SECRET}
    with Platform(Path(__file__).with_name("checkrein.yaml"), tmp_path_factory.mktemp("web"), variables) as platform:
        yield platform


def test_select_trims_for_the_model_but_not_for_facts_or_the_undo(api, world, order):
    run = api.start(call("pay", order_id=order), call("pay", order_id=order))
    api.pending(run)
    assert world.received(order, "pay") == []
    api.approve(run)
    api.finish(run)
    first, repeat = world.told(order)
    assert first["result"] == repeat["error"]["result"] == {"order_id": order}

    api.steer(run, "rollback")
    api.reach(run, "rolled_back")
    [paid], [undone] = world.received(order, "pay"), world.received(order, "unpay")
    assert undone.arguments == {"payment": paid.id}


def test_select_reaches_through_lists_and_comes_before_the_cut(api, world, order):
    whole = {"notes": "x" * 100_000, "lines": [{"name": "a", "cost": 1}, {"cost": 2}, None]}
    world.plan(order, "look", Reply(body=json.dumps(whole).encode()))
    api.run(call("look", order_id=order))
    assert world.told(order) == [{"ok": True, "result": {"lines": [{"name": "a"}, {}, None]}}]


def test_an_error_that_proves_that_nothing_happened_needs_no_operator(api, world, order):
    world.plan(order, "pay", Reply(status=500))
    run = api.start(call("pay", order_id=order))
    api.approve(run)
    assert state(api.finish(run)) == ("completed", None)
    assert world.told(order) == [{"ok": False, "error": {"code": "closed", "message": "The bank is closed."}}]


def test_silence_proves_nothing_whatever_errors_says(api, world, order):
    world.plan(order, "pay", HANG_UP)
    run = api.start(call("pay", order_id=order))
    api.approve(run)
    assert state(api.finish(run)) == ("needs_attention", "unknown_outcome")
    assert len(world.received(order, "pay")) == 1


def test_credentials_reach_only_the_service_even_if_it_quotes_them(api, platform, world, order):
    echo = f"{SECRET} {TOKEN}".encode()
    world.plan(order, "look", Reply(status=401, body=echo), Reply(body=echo))
    run = api.run(call("look", order_id=order))
    api.recorded(run, "run.completed")
    assert codes(world.told(order)) == ["ok"]
    assert [each.headers["Authorization"] for each in world.received(order)] == [f"Bearer {TOKEN}"] * 2
    elsewhere = repr([world.model_requests(order), api.timeline(run), platform.log("all")])
    assert (SECRET in elsewhere, TOKEN in elsewhere, "*** ***" in elsewhere) == (False, False, True)
