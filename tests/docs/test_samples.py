"""Every config that a page shows loads, and every command that it shows parses."""

import ast
import asyncio
import json
import os
import re
import shlex
import shutil
import sqlite3
from importlib import import_module
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from checkrein import ToolContext, ToolError
from checkrein.config.loading import load_config
from checkrein.config.schema import KINDS
from checkrein.messages import Record
from checkrein_cli.grammar import build_parser
from checkrein_cli.main import main
from checkrein_planner.triggers import starts
from tests.docs.pages import PAGES, ROOT, page, spans
from tests.world import call

STARTER = ROOT / "services/checkrein_cli/local/starter"
SHOP = Path(__file__).with_name("shop.yaml").read_text()
PETSTORE = {
    "openapi": "3.1.0",
    "info": {"title": "Pets", "version": "1"},
    "paths": {"/pets": {"post": {"operationId": "addPet", "responses": {"200": {"description": "Added."}}}}},
}
MORE_TOOLS = """
def send_email(to: str, text: str) -> None: ...
"""
VALUES = {
    "URL": "http://127.0.0.1/v1",
    "DATABASE": "sqlite:///sample.db",
    "SECRET": "whsec_" + "A" * 44,
}
# The tutorial is played whole, and a golden set is no config.
CONFIGS = [
    pytest.param(code, id=f"{each}-{number}")
    for each in PAGES
    for number, code in enumerate(each.code("yaml"), 1)
    if each.path.stem != "tutorial" and not code.startswith("- name:")
]


def laid_over(base, sample):
    if not (isinstance(base, dict) and isinstance(sample, dict)):
        return sample
    if "python" in sample:
        base = {key: value for key, value in base.items() if key != "parameters"}
    if sample.keys() & KINDS:
        base = {key: value for key, value in base.items() if key not in KINDS}
    return base | {key: laid_over(base.get(key), value) for key, value in sample.items()}


def project_with(sample):
    sample = sample.replace("sha256:…", "sha256:" + "0" * 64)
    yaml = YAML(typ="safe")
    text = json.dumps(laid_over(yaml.load(SHOP), yaml.load(sample)))
    for name in re.findall(r"\$\{(\w+)", text):
        os.environ[name] = VALUES.get(name.rpartition("_")[2], f"value-of-{name}")
    Path("checkrein.yaml").write_text(text)
    Path("tools.py").write_text((STARTER / "tools.py").read_text() + MORE_TOOLS)
    Path("rooms.py").write_text(page("tools").code("python")[0])
    Path("petstore.yaml").write_text(json.dumps(PETSTORE))
    Path("manuals").mkdir()
    sqlite3.connect("sample.db").close()
    return Path("checkrein.yaml")


@pytest.mark.parametrize("sample", CONFIGS)
def test_a_sample_config_loads(sample):
    config = load_config(project_with(sample))

    assert YAML(typ="safe").load(sample).keys() <= config.model_fields_set


def test_the_sample_event_starts_a_run_by_the_sample_trigger():
    [trigger], [event] = page("kafka").code("yaml"), page("kafka").code("json")
    record = Record(topic="shop.returns", partition=0, offset=0, timestamp_ms=0, headers=[], value=event.encode())

    [start] = starts(load_config(project_with(trigger)), record)

    assert (start.input, start.context, start.cause.id) == ("Refund order A1", {"customer_id": "C7"}, "return-4711")


def test_the_sample_python_tool_runs_as_the_page_says():
    load_config(project_with(page("tools").code("yaml")[0]))
    book_room = import_module("rooms").book_room
    context = ToolContext("ada", "default", {}, "run", "trace", "key")

    assert asyncio.run(book_room("Oslo", 20, context)) == {"id": "key", "booked_for": "ada"}
    with pytest.raises(ToolError, match="no seats"):
        asyncio.run(book_room("Lisbon", 20, context))


def test_the_sample_golden_case_passes_on_the_starter(world):
    world.learn(
        "Refund order A1", call("get_order", order_id="A1"), call("refund_order", order_id="A1", amount=42.5), "42.5"
    )
    shutil.copytree(STARTER, ".", dirs_exist_ok=True)
    Path("golden.yaml").write_text(page("evaluation").code("yaml")[0])
    os.environ.update(LLM_BASE_URL=f"{world.url}/llm", LLM_MODEL="scripted")

    assert main(["eval", "golden.yaml"]) == 0


@pytest.mark.parametrize("each", PAGES, ids=str)
def test_commands_parse_and_code_is_well_formed(each):
    parser = build_parser()
    lines = "\n".join(each.code("sh", "console")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|\$ |&& |\| )checkrein ([^\n]*)", lines, re.MULTILINE):
        words = shlex.split(line, comments=True)
        end = next((at for at, word in enumerate(words) if word in ("&", "&&", "|", ">", ">>")), None)
        parser.parse_args(words[:end])
    commands = parser._subparsers._group_actions[0].choices
    for span in spans(each.prose):
        if mention := re.fullmatch(r"checkrein ([a-z][a-z-]*)(.*)", span):
            assert mention[1] in commands, span
            if mention[1] not in ("audit", "import"):
                assert set(re.findall(r"--[a-z-]+", span)) <= set(commands[mention[1]]._option_string_actions), span
    for code in each.code("python"):
        ast.parse(code)
    for code in each.code("json"):
        json.loads(code)
