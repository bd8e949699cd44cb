"""A backup of split services misses what is in Kafka at that instant."""

import asyncio
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from checkrein.config.loading import load_config
from checkrein.messages import HaltRequested, Reported, Served, TurnProposed
from checkrein.shell.loop import Shell
from checkrein.shell.state import Mailbag
from checkrein.shell.store import Store
from checkrein_eval.scratch import Scratch, Stepper
from checkrein_executor.service import Executor
from checkrein_executor.witness import Witness
from checkrein_planner.messages import Cancel, Start, Stirred
from checkrein_planner.service import Planner
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import RUNS
from tests.agents.bench import OPERATOR, SHOP, Deaf, answer

TOOL = {"http": {"method": "POST", "url": "http://127.0.0.1/pay"}, "approval": "none"}
SETTINGS = {
    "models": {"default": {"base_url": "http://127.0.0.1/llm", "model": "scripted"}},
    "tools": {"pay": TOOL, "helper": {"agent": "payer", "approval": "none"}},
    "agents": {
        "payer": {"instructions": "pay", "tools": ["pay"]},
        "lead": {"instructions": "helper", "tools": ["helper"]},
    },
}


class Outside:
    """The model calls the tool that its instructions name, and then answers."""

    payments = 0

    async def send(self, method, url, headers, body, **_):
        if str(url).endswith("/pay"):
            self.payments += 1
            return answer({})
        messages = json.loads(body)["messages"]
        name = messages[0]["content"]
        call = {"function": {"name": name, "arguments": json.dumps({"task": "Pay."} if name == "helper" else {})}}
        return answer({"choices": [{"message": {"content": "Done."} if messages[2:] else {"tool_calls": [call]}}]})


@pytest.fixture
def config(tmp_path):
    (tmp_path / "checkrein.yaml").write_text(json.dumps(SETTINGS))
    return load_config(tmp_path / "checkrein.yaml")


@pytest.fixture
def store():
    yield Store(scratch := Scratch(Planner.tables, Executor.tables))
    scratch.discard()


@pytest.mark.parametrize(
    ("agent", "is_lost", "effects"),
    [
        ("payer", lambda message: isinstance(message, TurnProposed), []),
        ("payer", lambda message: isinstance(message, Reported), ["done"]),
        ("payer", lambda message: isinstance(message, Reported) and message.number == 1, ["done"]),
        ("payer", lambda message: isinstance(message, Reported) and message.results, ["done"]),
        ("payer", lambda message: isinstance(message, TurnProposed | HaltRequested), []),
        ("lead", lambda message: isinstance(message, Served), ["done"]),
        ("lead", lambda message: isinstance(message, Reported) and message.handed, []),
    ],
)
@pytest.mark.parametrize("was_cancelling", [False, True])
async def test_a_run_whose_message_was_lost_can_be_cancelled(config, store, agent, is_lost, effects, was_cancelling):
    outside, witness, key = Outside(), Witness(), Ed25519PrivateKey.generate().public_key()
    services = [Planner(config, store, outside), Executor(config, outside, key, lambda: stepper.now, witness)]
    for service in services:
        service.decide = lambda step, message, decide=service.decide: (
            None if is_lost(message) and not witness.restored_at else decide(step, message)
        )
    stepper = Stepper([*services, Deaf("approval"), Deaf("audit")], store, 1e9, lambda state: None)
    run_id = (await stepper.ask("planner", Start(SHOP, agent, "Pay.", {}, None))).id

    async def after(*messages):
        for message in messages:
            await stepper.ask("planner", message)
        await stepper.work()
        return (await store.get(StoredRun, RUNS, run_id)).public()

    assert (await after()).status == "running"
    if was_cancelling:
        assert (await after(Cancel(run_id, OPERATOR, False))).reason == "cancelling"
    witness.restored_at = stepper.now
    run = await after(Cancel(run_id, OPERATOR, False))

    assert run.status == "cancelled"
    assert [each.outcome for each in run.effects if each.tool == "pay"] == effects
    assert outside.payments == len(effects)


async def test_a_letter_that_has_just_been_sent_is_sent_again_from_a_backup(config, store):
    async def turn_sent_by(begin):
        turns = asyncio.Queue()

        async def publish(letters):
            for letter in letters:
                if letter.topic == "checkrein.inbox.executor":
                    turns.put_nowait(bytes(letter.value))

        shell = Shell([Planner(config, store, Outside())], store, publish, linger_seconds=3600)
        running = asyncio.create_task(shell.run())
        await begin(shell)
        turn = await asyncio.wait_for(turns.get(), 30)
        await shell.tell("planner", [Stirred("run_0")])  # This commit could clear the outbox.
        return shell, running, turn

    _, running, turn = await turn_sent_by(lambda shell: shell.ask("planner", Start(SHOP, "payer", "", {}, None)))
    running.cancel()
    second, running, again = await turn_sent_by(lambda shell: asyncio.sleep(0))
    assert again == turn
    await second.drain(30)
    running.cancel()
    assert await store.owned(Planner.tables.of[Mailbag]) == []
