import asyncio
import json

import pytest

from checkrein.config.loading import load_config
from checkrein.config.schema import Config
from checkrein.messages import Subject
from checkrein.protocols.outbound import Outbound
from checkrein.telemetry.logs import working_for
from checkrein_planner.routing import embeddings
from checkrein_planner.routing.router import Router

BY_MEANING = "Where is my package?"
UNMATCHED = ["getOrderStatus", "refund_order"]


@pytest.fixture
async def outbound():
    yield (outbound := Outbound())
    await outbound.close()


@pytest.fixture
def router(shop_file, embedder, outbound, monkeypatch):
    for name in ("LLM_URL", "TOKEN", "KEY", "SHOP_NAME"):
        monkeypatch.setenv(f"ROUTING_{name}", embedder.url)
    monkeypatch.setenv("ROUTING_MAX_LINES", "3")
    return Router(load_config(shop_file, ["planner"]), outbound)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("status", ["getOrderStatus"]),
        ("shipments", ["track_parcel"]),
        ("it came damaged", ["refund_order"]),
        ("sku", ["refund_order"]),
        ("barcode", ["refund_order"]),
        ("我搬家了 想换个地址", ["change_address"]),
        ("secret ledger account", []),
        ("close_shop", []),
        ("what is it", []),
    ],
)
def test_a_search_finds_tools_by_what_the_model_would_be_shown(router, query, found):
    assert router.search("words", (), query) == found


def test_a_search_for_a_name_puts_that_tool_first(outbound):
    tools = {"get_it": {}, "get_more": {"description": "Get, get and get."}, "do": {}}
    router = Router(Config.model_validate({"tools": tools, "agents": {"a": {"tools": list(tools)}}}), outbound)
    assert router.search("a", (), "get_it") == ["get_it", "get_more"]
    assert router.search("a", (), "do") == ["do"]


async def test_top_tools_are_offered_even_if_few_or_none_match(router, embedder):
    assert await router.choose("words", (), "Track it") == ["track_parcel", "getOrderStatus"]
    assert await router.choose("words", (), "Hello") == UNMATCHED
    assert await router.choose("blended", (), " ") == UNMATCHED
    assert embedder.requests == []


@pytest.mark.parametrize("agent", ["words", "blended", "unrouted"])
async def test_no_text_reaches_a_tool_off_the_whitelist_or_of_another_role(router, agent):
    assert (await router.choose(agent, ["finance"], "pay_supplier"))[0] == "pay_supplier"
    for text in ("pay_supplier", "close_shop", "Wire funds and shut for good"):
        named = {*await router.choose(agent, ["requester"], text), *router.search(agent, ["requester"], text)}
        assert named.isdisjoint({"pay_supplier", "close_shop"})


async def test_a_request_for_embeddings_carries_its_runs_trace(router, embedder):
    working_for.set(Subject("run_1", "default", "shop", "blended", "ab" * 16))
    await router.choose("blended", (), BY_MEANING)
    assert {each["headers"]["traceparent"].split("-")[1] for each in embedder.requests} == {"ab" * 16}


async def test_embeddings_find_what_words_miss_and_words_what_embeddings_miss(router, embedder):
    assert await router.choose("words", (), BY_MEANING) == UNMATCHED
    assert (await router.choose("blended", (), BY_MEANING))[0] == "track_parcel"
    assert "track_parcel" in await router.choose("blended", (), "Where is my shipment?")
    request = embedder.requests[0]
    assert (request["path"], request["model"], request["dimensions"]) == ("/v1/embeddings", "mini", 5)
    assert request["headers"]["Authorization"] == "Bearer key-of-the-embedder"
    assert request["headers"]["X-Team"] == "shop"


async def test_each_tool_is_embedded_once_and_in_batches(router, embedder, monkeypatch):
    monkeypatch.setattr(embeddings, "BATCH_TEXTS", 4)
    await asyncio.gather(*(router.choose("blended", (), BY_MEANING) for _ in range(3)))
    assert [len(request["input"]) for request in embedder.requests] == [4, 2, 1, 1, 1]


async def test_a_huge_text_is_cut_before_it_is_embedded(router, embedder):
    assert (await router.choose("blended", (), "很长\ud800" * 300_000 + BY_MEANING))[0] == "track_parcel"
    assert len(embedder.inputs[-1].encode()) <= embeddings.MAX_TEXT_BYTES


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((401, b"wrong key: key-of-the-embedder"), "it answered 401"),
        ((200, b"<html>"), "not a list of embeddings"),
        ((200, b'{"data": [{"embedding": []}]}'), "not a list of embeddings"),
        ((200, b'{"data": [{"embedding": [1e999]}]}'), "not a list of embeddings"),
        ((200, b'{"data": []}'), "0 vectors for 6 texts"),
    ],
)
async def test_a_failing_endpoint_leaves_words_and_one_warning(router, embedder, caplog, reply, cause):
    embedder.reply = reply
    for _ in range(3):
        assert await router.choose("blended", (), "Track it") == ["track_parcel", "getOrderStatus"]
    assert len(embedder.requests) == len(caplog.records) == 1
    assert cause in caplog.text
    assert "key-of-the-embedder" not in caplog.text


async def test_tools_are_embedded_anew_when_the_model_behind_the_endpoint_changes(router, embedder, monkeypatch):
    monkeypatch.setattr(embeddings, "REST_SECONDS", 0)
    await router.choose("blended", (), BY_MEANING)
    embedder.reply = (200, json.dumps({"data": [{"embedding": [1, 2]}]}).encode())
    assert await router.choose("blended", (), BY_MEANING) == UNMATCHED
    embedder.reply = None
    assert (await router.choose("blended", (), BY_MEANING))[0] == "track_parcel"
    assert sum(text.startswith("track_parcel") for text in embedder.inputs) == 2


async def test_a_run_does_not_wait_for_a_slow_endpoint_and_later_runs_gain_from_it(router, embedder, caplog):
    embedder.open.clear()
    assert await router.choose("hurried", (), BY_MEANING) == UNMATCHED
    assert "no answer within 0.05 s" in caplog.text
    embedder.open.set()
    await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
    assert (await router.choose("blended", (), BY_MEANING))[0] == "track_parcel"
    assert len(embedder.requests) == 2
