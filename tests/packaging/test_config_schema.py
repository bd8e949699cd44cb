"""The schema for editors accepts whatever Checkrein accepts, and finds a misspelt key wherever it stands."""

import json
import re
from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from random import Random

import jsonschema_rs
import pytest
from pydantic import ValidationError
from ruamel.yaml import YAML

from checkrein.config.document import Document
from checkrein.config.json_schema import describe_config
from checkrein.config.schema import Config
from checkrein_cli.main import main

ROOT = Path(__file__).parents[2]
SCHEMA = jsonschema_rs.validator_for(describe_config())
CONFIGS = {
    str(path.relative_to(ROOT)): Document(path).data
    for folder in ("benchmarks", "deploy", "examples", "services", "tests")
    for path in sorted((ROOT / folder).rglob("*.yaml"))
    if path.name == "checkrein.yaml" or re.search(r"^(models|notifications):", path.read_text(), re.MULTILINE)
}
SHORT_FORMS = """
models:
  default: {base_url: "http://127.0.0.1", model: 4, provider: OpenAI, rate: 600/MIN, breaker: false, stream: "Yes"}
tools:
  one:
    http: {method: Post, url: "http://127.0.0.1"}
    effect: WRITE
    timeout: 1h 30min
    attempts: "3"
    once_per: order_id
    sensitive: iban
    errors: {404: No such order., sold_out: {message: Sold out., nothing_happened: true}}
    rules: [{when: true, then: Deny}]
  two: {command: [sleep, 1], sandbox: true, once_per: [a, b], breaker: true, errors: [{status: 404, message: No.}]}
  three: {command: [ls], sandbox: {memory: 1GiB}, once_per: {key: [a], for: 7d}, breaker: {pause: 5}}
agents:
  support:
    plan: true
    questions: {timeout: 2 days}
    routing: false
    canary: {candidate: next, share: 10%, withdraw_above: {failures: 5 %}}
privacy: {secrets: [a-long-secret]}
"""
ODD_VALUES = [None, True, False, 0, 1, 1.0, 2.5, 404, "", "1", " 7 ", "1_0", "on", "10s", "5%", "Read", [], ["a"], {}]


def places(value, place=()):
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*place, key), child
            yield from places(child, (*place, key))


def changed(config, place, value):
    parent = config = deepcopy(config)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    return config


def mistakes(config):
    try:
        Config.model_validate(config)
    except ValidationError as error:
        return [mistake["type"] for mistake in error.errors()]
    return []


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Each key that some config uses, within the smallest good config that holds it."""
    file = tmp_path_factory.mktemp("short") / "checkrein.yaml"
    file.write_text(SHORT_FORMS)
    short = Document(file)
    assert (mistakes(short.data), SCHEMA.is_valid(short.data)) == ([], True)
    found = {}
    for config in (short.data, *CONFIGS.values()):
        config = json.loads(re.sub(r"\$\{\w+\}", "http://127.0.0.1", json.dumps(config)))
        for section, content in config.items():
            is_named = isinstance(content, dict) and section in ("models", "tools", "agents", "notifications")
            for part in [{"it": entry} for entry in content.values()] if is_named else [content]:
                if not mistakes(small := {section: part}):
                    for place, value in places(small):
                        found.setdefault((*place[:5], type(value)), (small, place, value))
    return list(found.values())


@pytest.mark.parametrize("name", CONFIGS)
def test_every_config_in_the_repository_is_accepted(name):
    SCHEMA.validate(CONFIGS[name])


def test_no_value_that_checkrein_accepts_is_refused(samples):
    dice, verdicts = Random(0), defaultdict(int)
    for config, place, value in samples:
        for other in [str(value).upper(), *dice.sample(ODD_VALUES, 8)]:
            candidate = changed(config, place, other)
            verdicts[is_good := not mistakes(candidate)] += 1
            assert not is_good or SCHEMA.is_valid(candidate), (place, other)
    assert min(verdicts[True], verdicts[False]) > 500


def test_a_variable_can_stand_for_any_single_value(samples):
    for config, place, value in samples:
        if not isinstance(value, dict | list | None):
            assert SCHEMA.is_valid(changed(config, place, "${X}")), place


def test_an_unknown_key_is_found_wherever_checkrein_finds_it(samples):
    found = 0
    for config, place, value in [({}, (), {}), *samples]:
        if isinstance(value, dict) and "extra_forbidden" in mistakes(slip := changed(config, (*place, "tmieout"), 1)):
            assert not SCHEMA.is_valid(slip), place
            found += 1
    assert found > 30


@pytest.mark.parametrize("tool", [{"effect": "reed"}, {"timeout": "soon"}, {"repeatable": "maybe"}, {"roles": "a"}])
def test_a_value_of_the_wrong_kind_is_found(tool):
    assert not SCHEMA.is_valid({"tools": {"it": tool}})


def test_init_points_editors_at_the_schema_that_the_command_prints(tmp_path, capsys):
    main(["schema", "config"])
    printed = capsys.readouterr().out
    main(["init", str(tmp_path)])
    written = (tmp_path / "checkrein.yaml").read_text()

    file = tmp_path / re.match(r"# yaml-language-server: \$schema=(\S+)", written)[1]

    assert file.read_text() == printed
    jsonschema_rs.meta.validate(schema := json.loads(printed))
    jsonschema_rs.validate(schema, YAML(typ="safe").load(written))
