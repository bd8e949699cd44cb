"""What each provider is sent, how that is configured, and when a prompt counts as truncated."""

import json

import pytest

from checkrein.config.loading import load_config
from checkrein.config.models import Model
from checkrein.config.providers import PROVIDERS
from checkrein.errors import ConfigError
from checkrein_planner.model.prompt import Prompt
from checkrein_planner.model.truncation import Truncations
from tests.providers.asking import TASK, Network, ask, listed
from tests.providers.server import tool_call, whole


def sent(**options):
    ask(network := Network(whole("Hi.").pieces), **options)
    return network.sent


def test_by_default_nothing_is_sent_but_model_and_messages():
    assert sent() == {"model": "m", "messages": [TASK]}


@pytest.mark.parametrize(
    ("settings", "added"),
    [
        ({"max_output": 9}, {"max_tokens": 9}),
        ({"max_output": 9, "provider": "OpenAI"}, {"max_completion_tokens": 9}),
        ({"max_output": 9, "provider": "openai", "quirks": {"output_field": "limit"}}, {"limit": 9}),
        ({"stream": True}, {"stream": True, "stream_options": {"include_usage": True}}),
        ({"stream": True, "provider": "mistral"}, {"stream": True}),
        ({"extra_body": {"reasoning_effort": "none", "model": "other"}}, {"reasoning_effort": "none"}),
    ],
)
def test_settings_and_quirks_shape_the_request(settings, added):
    assert sent(**settings) == {"model": "m", "messages": [TASK], **added}


@pytest.mark.parametrize(
    ("base_url", "provider"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "qwen"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "gemini"),
        ("https://shop.cognitiveservices.azure.com/openai/v1", "azure"),
        ("http://localhost:11434/v1", "ollama"),
        ("https://api.openai.com.example.org/v1", "generic"),
    ],
)
def test_a_well_known_address_chooses_the_provider(base_url, provider):
    assert Model(base_url=base_url, model="m").profile == PROVIDERS[provider]


def test_a_provider_gets_its_own_signatures_back_and_no_stand_in_beside_them():
    reply = {"role": "assistant", "extra_content": {"google": {"thought_signature": "s"}}}
    history = [TASK, {**reply, "tool_calls": [tool_call("look", {})]}]

    assert sent(messages=history, provider="gemini")["messages"] == history


def test_the_runs_own_model_is_not_sent_a_fallbacks_fields_when_it_takes_over_again():
    quoted = {"role": "user", "content": '{"role":"assistant","^author":"x"}'}
    foreign = {"role": "assistant", "content": "<think>hm</think>Hi.", "reasoning": "hm", "^author": "other"}
    own = {"role": "assistant", "content": "Yes.", "reasoning": "mine"}

    history = sent(messages=[quoted, foreign, own])["messages"]

    assert history == [quoted, {"role": "assistant", "content": "Hi."}, own]


def test_ollama_is_shown_references_and_bounds_in_a_form_that_it_reads():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {
        "pattern": {"allOf": [{"$ref": "#/$defs/amount"}], "description": "Euros."},
        "kind": {"oneOf": [{"const": "a"}, {"type": "string", "pattern": "^b"}]},
        "nodes": {"type": "array", "items": {"$ref": "#/$defs/node"}},
    }
    schema = {
        "type": "object",
        "properties": properties,
        "$defs": {"amount": {"type": "number", "maximum": 9}, "node": node},
    }
    tool = {"type": "function", "function": {"name": "t", "parameters": schema}}

    assert sent(tools=[tool])["tools"] == [tool]
    assert sent(tools=[tool], provider="ollama")["tools"][0]["function"]["parameters"]["properties"] == {
        "pattern": {"type": "number", "maximum": 9, "description": "Euros. (maximum: 9)"},
        "kind": {"anyOf": [{"enum": ["a"]}, {"type": "string", "pattern": "^b", "description": '(pattern: "^b")'}]},
        "nodes": {"type": "array", "items": {"type": "object", "properties": {"next": {}}}},
    }


def test_references_that_multiply_stay_bounded():
    levels = {f"l{n}": {"properties": {key: {"$ref": f"#/$defs/l{n + 1}"} for key in "abcdefgh"}} for n in range(30)}
    tool = {"function": {"name": "t", "parameters": {"$ref": "#/$defs/l0", "$defs": levels}}}

    assert len(json.dumps(sent(tools=[tool], provider="ollama"))) < 20_000


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("provider: olama", 'Did you mean "ollama"'),
        ("fallbacks: [spar]", 'Did you mean "spare"'),
        ("fallbacks: [main]", "has been tried"),
        ("fallbacks: [spare], prices: {input: 1, output: 1}", "would count as free"),
        ("window: 100, max_output: 100", "no room"),
        ("extra_body: {stream: true}", "beside base_url"),
        ("api_key: k, headers: {authorization: k}", "Keep one"),
        ("quirks: {plain_schema: true}", 'Did you mean "plain_schemas"'),
    ],
)
def test_a_mistake_in_a_model_is_named_with_its_line(tmp_path, settings, complaint):
    server = "base_url: 'http://127.0.0.1/v1', model: m"
    (path := tmp_path / "checkrein.yaml").write_text(
        f"models:\n  spare: {{{server}}}\n  main: {{{server}, {settings}}}\n"
    )

    with pytest.raises(ConfigError, match=f"yaml:3: .*{complaint}"):
        load_config(path)


def prompt(size, **more):
    return Prompt(b"", listed([{"role": "user", "content": "word " * (size // 5), **more}]))


@pytest.mark.parametrize(
    ("rounds", "noticed_at"),
    [
        ([(60_000, 3000)], [0]),
        ([(20_000, 4096)], [0]),
        ([(20_000, 40), (21_000, 90)], [0]),
        ([(15_000, 3800), (18_000, 3500), (21_000, 3400)], [1]),
        ([(9000, 10), (30_000, 10), (200_000, 10)], []),
        ([(500, 6000), (900, 6000)], []),
        ([(20_000, 4000), (24_000, 4900), (12_000, 2500), (12_000, 2500)], []),
    ],
    ids=["far too few", "just the window", "once", "stalls", "fixed small", "fixed large", "honest and compacted"],
)
def test_truncation_is_noticed_from_the_count_of_tokens(rounds, noticed_at):
    truncations = Truncations()
    found = [truncations.notice("run", "model", prompt(size), tokens) for size, tokens in rounds]

    assert [number for number, noticed in enumerate(found) if noticed] == noticed_at


def test_reasoning_that_a_server_does_not_count_raises_no_alarm():
    assert not Truncations().notice("run", "model", prompt(4000, reasoning="hm " * 20_000), 1000)


def test_settings_about_tools_are_sent_only_with_tools():
    extra = {"parallel_tool_calls": False, "tool_choice": "auto"}

    assert sent(extra_body=extra) == {"model": "m", "messages": [TASK]}
    assert sent(extra_body=extra, tools=[{"type": "function", "function": {"name": "look"}}]).items() >= extra.items()
