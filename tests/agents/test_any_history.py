"""Whatever the history and the cap, each request is valid, within the window, and holds instructions and goal."""

import json
import random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.api.routes import Caller
from checkrein.config.loading import load_config
from checkrein.outbound import Response
from checkrein.shell.service import Service
from checkrein.shell.store import Store
from checkrein.shell.tables import Tables
from checkrein_eval.scratch import Scratch, Stepper
from checkrein_executor.service import Executor
from checkrein_planner import conversations
from checkrein_planner.messages import Start
from checkrein_planner.service import Planner
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import RUNS
from tests.world import check_transcript

CALLER = Caller("shop", "default", frozenset({"requester"}))
LETTERS = ("word ", "語", '"', "\\", "\n", "😀", "\x01")
PLENTY = {"rounds": 1000, "tokens": 10**9, "repeats": 1000, "failures": 1000}


def text(dice, longest):
    return "x" + dice.choice(LETTERS) * int(longest ** dice.random())


class Outside:
    """A model that says and calls whatever the dice like, and a tool that answers likewise."""

    def __init__(self, dice, window):
        self._dice, self._window = dice, window
        self.requests = []

    async def send(self, method, url, headers, body, **options):
        answer = self._complete(body) if url.path.endswith("completions") else text(self._dice, 20_000)
        return Response(200, {"content-type": "application/json"}, json.dumps(answer).encode(), True, None)

    def _complete(self, body):
        dice, request = self._dice, json.loads(body)
        self.requests.append((len(body), request))
        names = [tool["function"]["name"] for tool in request.get("tools", ())]
        message = {"content": text(dice, self._window)}
        if names == ["make_plan"]:
            message["tool_calls"] = [{"function": {"name": "make_plan", "arguments": '{"steps": ["One", "Two"]}'}}]
        elif names and dice.random() < 0.85:
            arguments = (json.dumps({"q": text(dice, 300)}) for _ in range(dice.choice((1, 1, 1, 2, 9))))
            message["tool_calls"] = [{"function": {"name": "look", "arguments": each}} for each in arguments]
        return {"choices": [{"message": message}]}


class NoAudit(Service):
    tables = Tables("audit")

    def decide(self, step, message):
        return None


def configure(dice, folder):
    window = dice.choice((1500, 2000, 4000, 16_000))
    transcript = {"summarise": dice.random() < 0.3, "tokens": dice.choice((None, None, 256, 1000))}
    look = {"parameters": {"properties": {"q": {}}}, "http": {"method": "POST", "url": "http://tool.invalid/"}}
    agent = {"instructions": "Obey.", "tools": ["look"], "plan": dice.random() < 0.2, "transcript": transcript}
    config = {
        "models": {"default": {"base_url": "http://model.invalid/", "model": "dice", "window": window}},
        "tools": {"look": look | {"effect": "read"}},
        "agents": {"agent": agent | {"limits": PLENTY}},
    }
    (folder / "checkrein.yaml").write_text(json.dumps(config))
    return load_config(folder / "checkrein.yaml"), window


@pytest.mark.parametrize("seed", range(40))
async def test_every_request_is_valid_fits_the_window_and_holds_the_goal(seed, tmp_path):
    dice = random.Random(seed)
    config, window = configure(dice, tmp_path)
    outside, scratch = Outside(dice, window), Scratch(Planner.tables, Executor.tables)
    store, key = Store(scratch), Ed25519PrivateKey.generate().public_key()
    services = [Planner(config, store, outside), Executor(config, outside, key, lambda: stepper.now), NoAudit()]
    stepper, run = Stepper(services, store, 1e9, lambda state: None), None

    for number in range(dice.choice((1, 3, 6))):
        goal = f"Goal {number}: {text(dice, 200)}"
        start = Start(CALLER, "agent", goal, {}, None)
        if run:
            await conversations.take_up(store, start, run.id)
        run = await stepper.ask("planner", start)
        await stepper.work()

        assert (await store.get(StoredRun, RUNS, run.id)).standing.status == "completed"
        for size, request in outside.requests:
            assert size <= 4 * window
            if "tools" in request:  # Any other asks for a summary.
                check(request["messages"], goal)
        outside.requests.clear()
    await scratch.close()


def check(messages, goal):
    check_transcript(messages)
    roles = [message["role"] for message in messages]
    assert roles[:2] == ["system", "user"]
    assert roles[-1] != "assistant"
    assert all(role == "tool" or role != roles[index - 1] for index, role in enumerate(roles))
    assert messages[0]["content"].startswith("Obey.")
    assert any(message["role"] == "user" and message["content"].startswith(goal) for message in messages)
