"""Which tools are sandboxed, and what `check` and `serve` make of it."""

import os
import subprocess

import pytest

from checkrein.config.loading import load_config
from checkrein.config.tools.sandboxes import sandbox_of
from checkrein.errors import ConfigError
from deploy.local import Platform, free_port
from deploy.local.platform import CHECKREIN
from tests.e2e.api import Api, effects, eventually
from tests.sandbox.test_confinement import survivors
from tests.world import call

COUNT = {"python": "typed_tools:count"}
PRINCIPALS = {"shop": {"token": "token-of-shop", "roles": ["requester"]}}


@pytest.mark.parametrize(
    ("tool", "sandboxed"),
    [
        ({"command": ["true"]}, True),
        ({"command": ["true"], "sandbox": False}, False),
        (COUNT, False),
        (COUNT | {"sandbox": {}}, True),
        (COUNT | {"approval": "strict"}, True),
        (COUNT | {"rules": [{"when": "principal.name == 'shop'", "then": "strict"}]}, True),
        (COUNT | {"approval": "strict", "sandbox": False}, False),
    ],
)
def test_commands_and_functions_that_can_reach_strict_are_sandboxed_by_default(project, tool, sandboxed):
    assert bool(sandbox_of(project.load(**tool).settings)) == sandboxed


def test_the_version_changes_with_the_sandbox_but_not_with_a_rotated_value(project):
    def version(sandbox):
        return project.load(**COUNT, sandbox=sandbox).version

    different = [False, True, {"network": True}, {"read": ["out"]}, {"write": ["out"]}, {"cpu": 1}, {"env": {"A": "1"}}]

    assert len(set(map(version, different))) == len(different)
    assert version({"env": {"A": "1"}}) == version({"env": {"A": "2"}})


@pytest.mark.parametrize(
    ("tool", "cause"),
    [
        (COUNT | {"sandbox": {"read": [".env"]}}, "no sandbox sees"),
        (COUNT | {"sandbox": {"read": ["state/permit.key"]}}, "no sandbox sees"),
        (COUNT | {"sandbox": {"write": ["."]}}, "Grant a subfolder"),
        (COUNT | {"sandbox": {"read": ["/proc"]}}, "part of the system"),
        (COUNT | {"sandbox": {"read": ["absent"]}}, "does not exist"),
        (COUNT | {"sandbox": {"netwrk": True}}, 'Did you mean "network"'),
        (COUNT | {"sandbox": {"memory": "lots"}}, "sandbox.memory"),
        ({"http": {"method": "GET", "url": "http://127.0.0.1/"}, "sandbox": True}, "only command and Python"),
    ],
)
def test_a_grant_that_cannot_be_kept_is_a_mistake(project, tool, cause):
    with pytest.raises(ConfigError, match=cause):
        project.load(**tool)


def test_only_the_executor_needs_the_granted_variables(project):
    project.write({"command": ["echo", "${NOT_SET}"], "sandbox": {"env": {"KEY": "${NOT_SET}"}}})

    assert load_config(project.config, ["planner"]).tools["it"].sandbox is None


async def test_a_missing_program_is_found_at_start_up(project):
    with pytest.raises(ConfigError, match='"no-such-program" is not a program'):
        await project.open(command=["no-such-program"])


async def test_a_module_that_needs_a_grant_is_found_at_start_up(project):
    (project.folder / "needy.py").write_text("import os\nos.environ['CHECKREIN_DATA_DIR']\ndef run() -> None: ...")

    with pytest.raises(ConfigError, match=r"KeyError: 'CHECKREIN_DATA_DIR'.*Grant what it needs"):
        await project.open(python="needy:run", sandbox=True)


async def test_a_folder_that_the_sandbox_may_not_write_is_found_at_start_up(project):
    (project.folder / "out").chmod(0o555)

    with pytest.raises(ConfigError, match="may not write out"):
        await project.open(command=["true"], sandbox={"write": ["out"]})


@pytest.mark.parametrize("command", ["check", "serve"])
def test_without_bubblewrap_check_and_serve_fail_with_the_remedy(project, command):
    project.write(COUNT | {"approval": "strict"}, principals=PRINCIPALS)
    words = [CHECKREIN, command, "--config", project.config, *(["--port", str(free_port())] * (command == "serve"))]

    ended = subprocess.run(words, env=os.environ | {"PATH": "/nowhere"}, capture_output=True, text=True, timeout=60)

    assert ended.returncode == 1
    assert 'tool "it" cannot run' in ended.stderr
    assert "apt-get install bubblewrap" in ended.stderr


def test_the_executor_outlasts_its_tools_and_they_do_not_outlast_it(project, world, tmp_path):
    sandbox = {"memory": "128MiB", "processes": 4, "write": ["out"]}
    project.write(
        {"python": "trespasser:attempt", "approval": "none", "sandbox": sandbox},
        principals=PRINCIPALS,
        models={"default": {"base_url": f"{world.url}/llm", "model": "scripted"}},
        agents={"support": {"instructions": "Try.", "tools": ["it"]}},
    )
    tries = {"allocate": str(160 * 2**20), "fork": "10", "list": str(tmp_path / "run/all-0")}
    with Platform(project.config, tmp_path / "run", {}) as platform, Api(platform.url, "sandboxed") as api:
        run = api.run(*(call("it", action=action, target=target) for action, target in tries.items()))

        assert (run["status"], effects(run)) == ("completed", [("it", "done")] * 3)
        results = [each["result"] for each in world.told("sandboxed")]
        assert results == [{"refused": "MemoryError"}, {"got": 3}, {"refused": "FileNotFoundError"}]

        api.start(call("it", action="linger", target="out/began"), key="lingering")
        eventually((project.folder / "out/began").exists)
        assert survivors(project)
        os.kill(platform.pids[0], 9)
        for process in survivors(project):
            process.wait(10)
