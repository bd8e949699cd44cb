import os
import stat
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from dotenv import dotenv_values

from checkrein.trust.keys import PRIVATE, ensure_keys


def test_init_writes_a_project_that_passes_check(checkrein, spawn):
    assert "cd 'my shop'" in checkrein("init", "my shop").out
    out, err = spawn("check", "--config", "my shop/checkrein.yaml").communicate()
    assert "is good: 1 model, 3 principals, 2 tools, 1 agent." in out
    assert err == ""


def test_init_makes_new_tokens_and_keeps_them_private(checkrein):
    printed = checkrein("init", "one").out + checkrein("init", "two").out
    tokens = {
        value for each in ("one", "two") for name, value in dotenv_values(f"{each}/.env").items() if "TOKEN" in name
    }
    assert len(tokens) == 6
    assert not any(token in printed for token in tokens)
    assert stat.S_IMODE(Path("one/.env").stat().st_mode) == 0o600
    assert ".env" in Path("one/.gitignore").read_text().split()


@pytest.mark.parametrize("name", ["checkrein.yaml", "tools.py", ".env"])
def test_init_writes_nothing_where_one_of_its_files_exists(checkrein, name):
    Path(name).write_text("mine")
    refused = checkrein("init")
    assert refused.code == 1
    assert name in refused.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "mine"}


def test_init_keeps_a_gitignore_and_says_what_to_add(checkrein):
    Path(".gitignore").write_text("mine")
    assert "Add these to it: .env" in checkrein("init").out
    assert Path(".gitignore").read_text() == "mine"


def test_check_prints_each_mistake_on_its_own_line(checkrein):
    Path("checkrein.yaml").write_text("modles: {}\nagnets: {}\n")
    refused = checkrein("check")
    assert refused.code == 1
    assert [line.split(" ")[0] for line in refused.err.splitlines()] == ["checkrein.yaml:1:", "checkrein.yaml:2:"]


@pytest.mark.parametrize(
    ("asked", "warning"),
    [
        ("quorum: 2", "can need 2 with the role approver, and the principals have 1"),
        ("rules: [{then: strict, approvers: [finance]}]", "approver and finance, and the principals have 0"),
        ("rules: [{then: review, approvers: [finance]}]\n    escalation: {after: 1h, to: [approver]}", ""),
        ("rules: [{then: confirm}]", ""),
    ],
)
def test_check_warns_of_an_approval_that_nobody_could_give(checkrein, spawn, asked, warning):
    checkrein("init")
    config = Path("checkrein.yaml")
    config.write_text(config.read_text().replace("    once_per:", f"    sandbox: false\n    {asked}\n    once_per:"))

    out, err = spawn("check").communicate()

    assert "is good" in out
    assert warning in err if warning else err == ""


def test_keys_prints_the_private_key_only_when_asked(checkrein):
    readable = checkrein("keys").out
    pair = ensure_keys(Path(".checkrein"))
    assert PRIVATE in readable
    assert pair[PRIVATE] not in readable
    assert checkrein("keys", "--json").json == pair
    assert dict(line.split("=", 1) for line in checkrein("keys", "--env").out.splitlines()) == pair


@pytest.mark.parametrize(
    ("line", "command", "complaint"),
    [
        ("CHECKREIN_MAX_TASKS=many", ["serve", "gateway"], "CHECKREIN_MAX_TASKS is 'many'"),
        ("CHECKREIN_LOG_LEVEL=loud", ["serve", "gateway"], "CHECKREIN_LOG_LEVEL"),
        ("CHECKREIN_DATABASE_URL=postgresql:///shop", ["backup", "copy.db"], "the data is in PostgreSQL"),
        ("CHECKREIN_DATA_DIR=elsewhere", ["audit", "verify", "audit.jsonl"], "elsewhere has no checkpoint key"),
    ],
)
def test_settings_in_the_env_file_count(spawn, line, command, complaint):
    Path(".env").write_text(line)
    assert complaint in spawn(*command).communicate()[1]


def test_version_is_that_of_the_distribution(checkrein):
    assert checkrein("--version").out == f"checkrein {version('checkrein')}\n"


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["serve", "planer"],
        ["serve", "--port", "70000"],
        ["run", "support", "hello", "--context", "{oops"],
        ["run", "support", "hello", "--context", "[1]"],
        ["runs", "--limit", "0"],
        ["runs", "\x1b[2J"],
        ["resolve", "c1", "maybe"],
        ["dead-letters", "redrive"],
    ],
)
def test_wrong_usage_is_one_line_and_exit_code_2(checkrein, arguments):
    refused = checkrein(*arguments)
    assert refused.code == 2
    assert refused.err.removesuffix("\n").isprintable()
    assert "--help" in refused.err


def test_a_closed_pipe_ends_the_command_quietly(spawn):
    reading, writing = os.pipe()
    os.close(reading)
    process = spawn("keys", stdout=writing)
    os.close(writing)
    assert process.communicate()[1] == ""
    assert process.returncode == 141


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("main", {"httpx", "msgspec", "pydantic"}),
        ("remote.runs", {"aiohttp", "cryptography", "pydantic", "sqlalchemy"}),
    ],
)
def test_commands_import_no_library_that_they_do_not_use(module, heavy):
    program = f"import sys, checkrein_cli.{module}; print(*sys.modules)"
    assert heavy.isdisjoint(subprocess.check_output([sys.executable, "-c", program], text=True).split())
