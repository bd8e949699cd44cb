"""Streaming, fallbacks, quirks and truncation against Ollama itself. `-s` shows what the model did."""

import asyncio
import socket

import pytest

from checkrein import Client
from checkrein.config.schema import Config
from checkrein.protocols.outbound import Outbound
from checkrein_planner.messages import Ask
from checkrein_planner.model.client import ModelClient
from checkrein_planner.model.prompt import Prompt
from deploy.local import Platform
from deploy.local.model import LocalModel
from tests.providers.asking import SUBJECT, listed

pytestmark = pytest.mark.timeout(1800)

CONFIG = """
models:
  default: {base_url: "${DOWN_URL}", model: any, attempts: 1, fallbacks: [local]}
  local: &local
    {base_url: "${LLM_URL}", model: "${LLM}", provider: ollama, timeout: 10m, extra_body: {temperature: 0}}
  curt: {<<: *local, max_output: 3}
principals:
  shop: {token: token-of-shop, roles: [requester]}
tools:
  get_order:
    description: Look up one order by its id.
    parameters:
      type: object
      properties: {order_id: {$ref: "#/$defs/id"}}
      required: [order_id]
      $defs: {id: {type: string, description: "The order's id."}}
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
agents:
  support: {instructions: You help a web shop's customers., tools: [get_order], limits: {rounds: 3}}
  curt: {instructions: You tell stories., model: curt}
"""


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with LocalModel(tmp_path_factory.mktemp("ollama")) as server:
        yield server


@pytest.fixture(scope="module")
def shop(ollama, world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("platform")
    (config := folder / "checkrein.yaml").write_text(CONFIG)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        variables = {"DOWN_URL": down, "LLM_URL": ollama.base_url, "LLM": ollama.model, "WORLD_URL": world.url}
        with Platform(config, folder, variables) as platform, Client(platform.url, "token-of-shop") as client:
            yield client


def test_a_fallback_calls_a_tool_and_streams_its_answer(shop, world):
    run = shop.start("support", "Look up order A17.", stream=True)
    events = list(shop.events(run.id))
    print(*(event for event in events if event.type != "status"), events[-1].run.usage, sep="\n")

    assert world.actions("A17")[:1] == ["get_order"]
    last_result = max(number for number, event in enumerate(events) if event.type == "result")
    pieces = [event.text for event in events[last_result:] if event.type == "text"]
    assert len(pieces) > 1
    assert "".join(pieces) == events[-1].run.output
    kinds = [record.type for record in shop.iter_timeline(run.id)]
    assert "model.fell_back" in kinds
    assert "model.truncated" not in kinds


def test_a_reply_that_reaches_max_output_is_retracted(shop):
    events = list(shop.events(shop.start("curt", "Tell me a long story.", stream=True).id))
    print(*(event for event in events if event.type != "status"), events[-1].run.detail, sep="\n")

    assert (events[-1].run.reason, events[-2].type) == ("reply_unusable", "retract")


def test_ollama_dropping_the_task_is_noticed(ollama):
    task = "The code word is heron. " + " ".join(f"Parcel {number} has left." for number in range(1500))
    turns = [("system", "Be brief."), ("user", task), ("assistant", "Noted."), ("user", "What is the code word?")]
    prompt = Prompt(b"", listed({"role": role, "content": content} for role, content in turns))
    model = {"base_url": ollama.base_url, "model": ollama.model, "provider": "ollama", "max_output": 30}

    async def answer():
        ask = Ask(SUBJECT, (), 1, 1, "local", ollama.model, 0, [], 600)
        client = ModelClient(Config(models={"local": {**model, "timeout": 600}}), outbound := Outbound())
        [answered] = [message async for message in client.ask(ask, prompt)]
        await outbound.close()
        return answered

    answered = asyncio.run(answer())
    print(answered.outcome, answered.truncated, sep="\n")

    assert "OLLAMA_CONTEXT_LENGTH" in answered.truncated
