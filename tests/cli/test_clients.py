import inspect
import pickle

import pytest

from checkrein import ApiError, AsyncClient, Client
from checkrein.api.endpoints import ENDPOINTS
from checkrein.client import operations
from checkrein.client.events import events_request
from checkrein.errors import InvalidInputError, UnavailableError
from tests.world import call, script

pytestmark = pytest.mark.usefixtures("signed_in")

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


def test_both_clients_offer_every_endpoint_that_takes_a_token():
    def methods(client):
        return {name for name in vars(client) if not name.startswith("_") and not name.endswith("close")}

    def first_request(operation):
        parameters = inspect.signature(operation).parameters.values()
        needed = [each for each in parameters if each.default is each.empty and each.kind is not each.VAR_KEYWORD]
        named = {each.name: "x" for each in needed if each.kind is each.KEYWORD_ONLY}
        return next(operation(*["x"] * (len(needed) - len(named)), **named))

    assert methods(Client) == methods(AsyncClient)
    plain = [name for name in methods(Client) - {"events"} if not name.startswith("iter_")]
    requests = [events_request("x"), *(first_request(getattr(operations, name)) for name in plain)]
    assert {(each.method, each.path, each.answer) for each in requests} == {
        (each.method, each.path, each.response) for each in ENDPOINTS if each.roles
    }


def test_start_passes_on_context_key_and_trace(shop, order):
    details = {"context": {"id": 2**80 + 1}, "idempotency_key": order}
    run = shop.start("support", script("Hi."), traceparent=f"00-{TRACE_ID}-00f067aa0ba902b7-01", wait=30, **details)
    assert (run.output, run.trace_id, run.context) == ("Hi.", TRACE_ID, {"id": 2**80 + 1})
    assert shop.start("support", script("Hi."), **details).id == run.id


def test_wait_returns_a_run_that_is_still_waiting_when_its_time_is_up(shop, order):
    run = shop.start("support", script(call("refund", order_id=order)))
    assert shop.wait(run.id, until=None).status == "waiting"
    assert shop.wait(run.id, timeout=0.05).status == "waiting"


def test_a_held_request_may_outlast_the_clients_timeout():
    with Client(timeout=1) as shop:
        assert shop.list_approvals(run_id="nothing", wait=1.2).items == []


async def test_the_async_client_gets_a_refund_approved(world, order):
    async with AsyncClient() as shop, AsyncClient(token="token-of-maria") as maria:
        run = await shop.start("support", script(call("refund", order_id=order, account=2**64 + 1)))
        [approval] = (await maria.list_approvals(run_id=run.id, wait=30)).items
        await maria.decide(approval.id, "approve", digest=approval.digest)
        run = await shop.wait(run.id)
    assert approval.arguments == {"order_id": order, "account": 2**64 + 1}
    assert [(effect.tool, effect.outcome) for effect in run.effects] == [("refund", "done")]
    assert [each.arguments for each in world.received(order)] == [approval.arguments]


async def test_both_clients_iterate_over_every_page(shop):
    newest_first = [shop.start("paged", script()).id for _ in range(5)][::-1]
    assert [run.id for run in shop.iter_runs(agent="paged", limit=2)] == newest_first
    async with AsyncClient() as client:
        assert [run.id async for run in client.iter_runs(agent="paged", limit=2)] == newest_first


def test_a_refusal_carries_the_problem_document():
    with Client(token="not-a-token") as stranger, pytest.raises(ApiError) as refusal:
        stranger.list_runs()
    error = pickle.loads(pickle.dumps(refusal.value))
    assert error.status == 401
    assert error.code != "unexpected_answer"
    assert str(error) == f"{error.detail} (401 {error.code})"


def test_an_id_cannot_change_the_path(shop, order):
    run = shop.start("support", script())
    for forged in (f"{run.id}?", f"{run.id}#", f"x/../{run.id}"):
        with pytest.raises(ApiError):
            shop.get_run(forged)
    with pytest.raises(InvalidInputError):
        shop.get_run("..")


@pytest.mark.parametrize(
    "details", [{"context": {"n": float("nan")}}, {"context": {"s": "\ud800"}}, {"idempotency_key": "a\r\nX-Role: ops"}]
)
def test_a_value_that_cannot_be_sent_exactly_is_refused(shop, details):
    with pytest.raises(InvalidInputError):
        shop.start("support", script(), **details)


def test_a_malformed_token_is_refused_without_being_shown():
    with pytest.raises(InvalidInputError) as refusal:
        Client(token="hunter2\n")
    assert "hunter2" not in str(refusal.value)


def test_a_server_that_is_not_checkrein_is_named(world):
    with Client(world.url) as client, pytest.raises(ApiError, match="did not answer as Checkrein does"):
        client.list_runs()


async def test_an_unreachable_server_is_unavailable_to_both_clients(dead_url):
    with Client(dead_url) as client, pytest.raises(UnavailableError, match=dead_url):
        client.list_runs()
    async with AsyncClient(dead_url) as client:
        with pytest.raises(UnavailableError, match=dead_url):
            await client.list_runs()


def test_loopback_is_reached_without_the_environments_proxy(monkeypatch, dead_url):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", dead_url)
    with Client() as client:
        assert client.list_runs(agent="nobody").items == []
