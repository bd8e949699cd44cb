"""The values with which `make fuzz` has found a fault."""

import json

import pytest

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError
from checkrein_cli.main import main
from tests.providers.asking import stream_of

READ = {"http": {"method": "GET", "url": "http://127.0.0.1/"}, "effect": "read"}


@pytest.fixture
def load(tmp_path):
    def load(text=None, **tool):
        (tmp_path / "checkrein.yaml").write_text(text or json.dumps({"tools": {"it": READ | tool}}))
        return load_config(tmp_path / "checkrein.yaml").tools["it"]

    return load


@pytest.mark.parametrize(
    ("tool", "complaint"),
    [
        ({"parameters": {"properties": "a"}, "rules": [{"when": "args.a", "then": "deny"}]}, "not a valid JSON Schema"),
        ({"parameters": {"required": [[]]}, "facts": {"own": {"tool": "it"}}}, "not a valid JSON Schema"),
        ({"parameters": {"required": 1}, "facts": {"own": {"tool": "it"}}}, "not a valid JSON Schema"),
        ({"parameters": {"required": ["a\ud800"]}}, "half of a character"),
        ({"timeout": "1s\ud800"}, "half of a character"),
        ({"\ud800": 1}, "half of a character"),
    ],
)
def test_a_broken_tool_gets_a_complaint(load, tool, complaint):
    with pytest.raises(ConfigError, match=complaint):
        load(**tool)


@pytest.mark.parametrize("text", ["models: {!!set a: b}", "%YAML 1.9\n---\nmodels: {}", "models: !!omap [a: 1, a: 2]"])
def test_yaml_that_trips_the_library_gets_a_complaint(load, text):
    with pytest.raises(ConfigError, match=r"checkrein\.yaml:1: "):
        load(text)


def test_an_emoji_that_json_wrote_as_two_escapes_is_read_as_one_character(load):
    assert load(description="😀").description == "😀"


def test_a_unit_that_matches_in_any_case_is_known_in_that_case(load):
    assert load(timeout="2\N{LATIN SMALL LETTER LONG S}").timeout == 2


def test_a_stream_whose_usage_is_text_counts_as_broken_off():
    assert stream_of(b'data: {"usage": "none"}\n\n').outcome.reason == "model_unavailable"


def test_an_operation_whose_header_would_not_be_yaml_is_left_out(tmp_path, capsys):
    header = {"in": "header", "name": "a" * 2000, "required": True}
    (file := tmp_path / "api.json").write_text(
        json.dumps({"openapi": "3.1.0", "paths": {"/": {"get": {"parameters": [header]}}}})
    )
    assert main(["import", "openapi", str(file)]) == 1
    assert "a header's name is over" in capsys.readouterr().err
