"""A stdio server is kept between calls. Each result here is the id of the process that gave it."""

import asyncio
import json
import os
import signal
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

import psutil
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from mcp import types

from checkrein.config.loading import load_config
from checkrein.messages import Subject
from checkrein_executor.messages import Attempt
from checkrein_executor.service import Executor
from checkrein_executor.tools import mcp_sessions
from checkrein_executor.tools.mcp_connection import pin_of
from tests.e2e.api import eventually
from tests.over_mcp import till

SERVER = {"command": [sys.executable, till.__file__], "tool": "pay", "pin": pin_of(types.Tool(**till.TOOL))}
TOOLS = {"pay": {}, "pay_too": {}, "pay_abroad": {"env": {"COUNTRY": "fr"}}}
TOOLS |= {"pay_afresh": {"reuse": "never"}, "pay_widely": {"reuse": "tenant"}}


class Till:
    def __init__(self, folder):
        self.folder, self.cleanup = folder, AsyncExitStack()
        tools = {name: {"mcp": SERVER | change} for name, change in TOOLS.items()}
        (config := folder / "checkrein.yaml").write_text(json.dumps({"tools": tools}))
        self.executor = Executor(load_config(config), None, Ed25519PrivateKey.generate().public_key())

    async def attempt(self, tool="pay", tenant="default", requester="shop", context=None, seconds=20, **arguments):
        subject, now = Subject("run_1", tenant, requester, "support", "1" * 32), time.time()
        work = Attempt(subject, context or {}, "run_1.1.0", 1, tool, arguments, now, now + seconds, "model")
        [attempted] = [each async for each in self.executor.perform(work)]
        return attempted.outcome

    async def pay(self, *words, **arguments):
        outcome = await self.attempt(*words, **arguments)
        assert outcome.kind == "done", outcome
        return int(outcome.text)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().split()


@pytest.fixture
async def shop(tmp_path):
    shop = Till(tmp_path)
    async with shop.cleanup:
        await shop.executor.open(shop.cleanup)
        yield shop


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


async def ended(pid):
    async with asyncio.timeout(20):
        while is_alive(pid):  # noqa: ASYNC110 - Only the kernel knows.
            await asyncio.sleep(0.01)


async def test_tools_share_a_process_only_within_a_tenant_and_with_the_same_grants(shop):
    first = await shop.pay()
    others = [await shop.pay("pay", "other"), await shop.pay("pay_abroad")]
    others += [await shop.pay("pay_afresh"), await shop.pay("pay_afresh")]

    assert [await shop.pay(), await shop.pay("pay_too")] == [first, first]
    assert len({first, *others}) == 5
    assert not any(map(is_alive, others[-2:]))


async def test_another_requester_or_customer_shares_a_process_only_if_the_tool_allows_it(shop):
    callers = [("default", "shop", {"customer": 1}), ("default", "shop", {"customer": 2}), ("default", "desk", {})]

    assert len({await shop.pay("pay", *caller) for caller in callers * 2}) == 3
    [shared] = {await shop.pay("pay_widely", *caller) for caller in callers}
    assert await shop.pay("pay_widely", "other") != shared


async def test_a_newcomer_gets_a_server_that_was_started_ahead_and_has_served_nobody(shop):
    def servers():
        return {each.pid for each in psutil.Process().children() if till.__file__ in each.cmdline()}

    used = {await shop.pay()}
    assert servers() == used
    used.add(await shop.pay("pay", "second"))
    for tenant in ("third", "fourth"):
        [spare] = await asyncio.to_thread(eventually, lambda: servers() - used)
        assert await shop.pay("pay", tenant) == spare
        used.add(spare)

    await shop.cleanup.aclose()
    assert servers() == set()


async def test_a_server_that_hung_between_calls_is_replaced_within_the_attempt(shop, monkeypatch):
    monkeypatch.setattr(mcp_sessions, "GREETING_SECONDS", 0.1)
    os.kill(first := await shop.pay(label="a"), signal.SIGSTOP)

    assert await shop.pay(label="b") != first
    assert shop.calls == ["a", "b"]


async def test_a_server_that_died_between_calls_is_replaced_within_the_attempt(shop):
    os.kill(first := await shop.pay(label="a"), signal.SIGKILL)

    assert await shop.pay(label="b") != first
    assert shop.calls == ["a", "b"]


async def test_a_write_whose_kept_server_dies_is_unknown_and_not_sent_again(shop):
    await shop.pay(label="a")

    assert (await shop.attempt(label="b", then="die")).kind == "unknown"
    await shop.pay(label="c")
    assert shop.calls == ["a", "b", "c"]


async def test_a_timeout_ends_its_own_server_and_spoils_no_other_call(shop):
    first = await shop.pay(label="a")
    late = asyncio.create_task(shop.attempt(label="late", seconds=1, until="never"))
    slow = asyncio.create_task(shop.pay(label="slow", until="go"))

    assert ((await late).kind, (await late).code, is_alive(first)) == ("unknown", "timeout", False)
    (shop.folder / "go").touch()
    assert await slow == await shop.pay(label="b")
    assert sorted(shop.calls) == ["a", "b", "late", "slow"]


async def test_an_idle_server_ends_but_not_one_at_work(shop, monkeypatch):
    monkeypatch.setattr(mcp_sessions, "IDLE_SECONDS", 0.1)
    first = await shop.pay()
    asyncio.get_running_loop().call_later(0.3, (shop.folder / "go").touch)

    assert await shop.pay(until="go") == first
    await ended(first)
    assert await shop.pay() != first


async def test_the_longest_idle_server_makes_room_and_all_end_with_the_executor(shop, monkeypatch):
    monkeypatch.setattr(mcp_sessions, "MAX_IDLE_PROGRAMS", 3)  # One is the spare.
    oldest, *kept = [await shop.pay("pay", tenant) for tenant in "abc"]
    assert not is_alive(oldest)
    assert all(map(is_alive, kept))

    await shop.cleanup.aclose()
    assert not any(map(is_alive, kept))
