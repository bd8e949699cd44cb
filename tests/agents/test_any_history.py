"""Whatever the history and the cap, each request is valid, within the window, and holds instructions and goal."""

import json
import random

import pytest

from tests.agents.bench import Bench, answer
from tests.world import check_transcript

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
        return answer(self._complete(body) if url.path.endswith("completions") else text(self._dice, 20_000))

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


def configure(dice):
    window = dice.choice((1500, 2000, 4000, 16_000))
    transcript = {"summarise": dice.random() < 0.3, "tokens": dice.choice((None, None, 256, 1000))}
    look = {"parameters": {"properties": {"q": {}}}, "http": {"method": "POST", "url": "http://tool.invalid/"}}
    agent = {"instructions": "Obey.", "tools": ["look"], "plan": dice.random() < 0.2, "transcript": transcript}
    config = {
        "models": {"default": {"base_url": "http://model.invalid/", "model": "dice", "window": window}},
        "tools": {"look": look | {"effect": "read"}},
        "agents": {"agent": agent | {"limits": PLENTY}},
    }
    return config, window


@pytest.mark.parametrize("seed", range(40))
async def test_every_request_is_valid_fits_the_window_and_holds_the_goal(seed, tmp_path):
    dice = random.Random(seed)
    config, window = configure(dice)
    bench, run = Bench(tmp_path, outside := Outside(dice, window)), None
    bench.deploy(config)

    for number in range(dice.choice((1, 3, 6))):
        goal = f"Goal {number}: {text(dice, 200)}"
        run = await bench.run("agent", goal, continues=run)

        assert run.status == "completed"
        for size, request in outside.requests:
            assert size <= 4 * window
            if "tools" in request:  # Any other asks for a summary.
                check(request["messages"], goal)
        outside.requests.clear()
    await bench.scratch.close()


def check(messages, goal):
    check_transcript(messages)
    roles = [message["role"] for message in messages]
    assert roles[:2] == ["system", "user"]
    assert roles[-1] != "assistant"
    assert all(role == "tool" or role != roles[index - 1] for index, role in enumerate(roles))
    assert messages[0]["content"].startswith("Obey.")
    assert any(message["role"] == "user" and message["content"].startswith(goal) for message in messages)
