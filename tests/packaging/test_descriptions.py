"""What Checkrein tells other programs about itself, judged by those programs' own schemas and shells."""

import json
import re
import subprocess
from functools import partial, reduce
from pathlib import Path

import jsonschema
import openapi_spec_validator
import pytest

from checkrein import messages
from checkrein_cli.main import main
from deploy.local import node
from deploy.local.cache import installed

ROOT = Path(__file__).parents[2]
ASYNCAPI_SCHEMAS = "@asyncapi/specs@6.11.1"


@pytest.fixture
def printed(capsys):
    def run(*arguments):
        assert main(arguments) == 0
        return capsys.readouterr().out

    return run


def test_the_openapi_description_is_valid(printed):
    openapi_spec_validator.validate(json.loads(printed("schema", "openapi")))


def test_the_asyncapi_description_is_valid_and_has_every_public_topic(printed):
    description = json.loads(text := printed("schema", "asyncapi"))
    folder = installed("asyncapi", ASYNCAPI_SCHEMAS, partial(node.install_package, ASYNCAPI_SCHEMAS))
    official = folder / "node_modules/@asyncapi/specs/schemas" / f"{description['asyncapi']}-without-$id.json"

    jsonschema.Draft7Validator(json.loads(official.read_text())).validate(description)

    for reference in re.findall(r'"\$ref": "#/(.*?)"', text):
        assert reduce(dict.get, reference.split("/"), description), reference
    topics = {value for name, value in vars(messages).items() if name.endswith("_TOPIC")} - {messages.MARKS_TOPIC}
    assert {channel["address"] for channel in description["channels"].values()} == {*topics, None}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("checkrein appro", ["approvals", "approve"]),
        ("checkrein audit ver", ["verify"]),
        ("checkrein run --no", ["--no-follow"]),
        ("checkrein schema o", ["openapi"]),
        ("checkrein check --config sh", ["shop.yaml"]),
    ],
)
def test_bash_completes_commands_options_choices_and_files(printed, tmp_path, typed, offered):
    (tmp_path / "shop.yaml").touch()
    press_tab = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}; _shtab_checkrein; echo ${{COMPREPLY[@]}}"
    script = printed("completion", "bash") + press_tab

    assert sorted(subprocess.check_output(["bash"], input=script, cwd=tmp_path, text=True).split()) == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script_too(printed, shell):
    assert "dead-letters" in printed("completion", shell)


def test_no_install_command_names_the_bare_package():
    """It is not on PyPI, where anyone could take the name."""
    bare = r"""(pipx?|uv tool) install( -\S+)* ['"]?checkrein(\[[a-z,]+\])?(['"`]|\s*$|\s+[^@ ])"""
    found = subprocess.run(["git", "grep", "-nE", bare], cwd=ROOT, capture_output=True, text=True)
    assert (found.stdout, found.stderr) == ("", "")
