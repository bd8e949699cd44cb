"""What a sandboxed tool cannot do, and what a grant lets it do. Each test runs on a function and on a command."""

import asyncio
import socket

import psutil
import pytest

from tests.e2e.api import eventually

MIB = 2**20
PRIVATE = [".env", "checkrein.yaml", "state/permit.key"]


def survivors(project):
    processes = psutil.process_iter(["cwd", "cmdline"])
    return [each for each in processes if each.info["cwd"] == str(project.folder) and each.info["cmdline"]]


async def test_it_reads_nothing_that_lies_beside_its_code(trespasser, project):
    tries = trespasser()

    for name in [*PRIVATE, "notes.txt", "/etc/passwd"]:
        assert await tries("read", project.folder / name) == {"refused": "FileNotFoundError"}


async def test_a_granted_folder_shows_all_but_config_env_and_data(trespasser, project):
    (project.folder / "alias").symlink_to(".env")
    tries = trespasser(read=[".."])

    assert await tries("read", "notes.txt") == {"got": "# the text of notes.txt"}
    assert await tries("write", "notes.txt") == {"refused": "OSError"}
    for name in [*PRIVATE, "alias"]:
        assert await tries("read", name) == {"refused": "FileNotFoundError"}


async def test_it_sees_only_granted_variables_and_cannot_repeat_a_credential(trespasser, monkeypatch):
    monkeypatch.setenv("EXECUTORS_OWN", "not-for-tools")
    tries = trespasser(env={"REGION": "north-east", "API_KEY": "granted-secret"})

    seen = (await tries("environment"))["got"]

    assert '"REGION": "north-east"' in seen
    assert '"API_KEY": "***"' in seen
    assert "not-for-tools" not in seen


async def test_it_reaches_a_loopback_server_only_if_granted_the_network(trespasser):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        port = server.getsockname()[1]

        assert await trespasser()("connect", port) == {"refused": "ConnectionRefusedError"}
        with pytest.raises(BlockingIOError):
            server.accept()
        assert await trespasser(network=True)("connect", port) == {"got": True}
        server.accept()[0].close()


async def test_it_writes_only_where_granted_and_to_a_scratch_folder_that_ends_with_the_call(trespasser, project):
    tries = trespasser(write=["out"], scratch="1MiB")

    for path in ("beside", "../above", "trespasser.py", "/dev/shm/checkrein-test"):
        assert "refused" in await tries("write", path)
    assert await tries("write", "out/report") == {"got": 7}
    assert (project.folder / "out/report").read_text() == "written"
    assert await tries("fill", 2 * MIB) == {"refused": "OSError"}
    assert await tries("fill", 1000) == {"got": 1000}
    assert await tries("list", "/scratch") == {"got": []}


async def test_it_is_not_root_and_has_no_capability(trespasser):
    user, capabilities = (await trespasser()("user"))["got"]

    assert user != 0
    assert int(capabilities, 16) == 0


async def test_memory_is_limited(trespasser):
    tries = trespasser(memory="128MiB")

    assert await tries("allocate", 160 * MIB) == {"refused": "MemoryError"}
    assert await tries("allocate", 16 * MIB) == {"got": 16 * MIB}


async def test_each_call_has_its_own_count_of_processes_and_leaves_none(trespasser, project):
    tries = trespasser(processes=4)

    assert await asyncio.gather(tries("fork", 10), tries("fork", 10)) == [{"got": 3}] * 2
    eventually(lambda: not survivors(project))


async def test_a_write_that_passes_its_cpu_time_is_unknown(trespasser, project):
    trespasser(cpu="1s")

    outcome = await project.call(action="spin", target="3")

    assert (outcome.kind, outcome.code) == ("unknown", "tool_failed")


async def test_a_write_that_passes_its_time_is_killed_with_its_children_and_unknown(trespasser, project):
    tries = trespasser(write=["out"])

    outcome = await project.call(1.5, action="linger", target="out/began")

    assert (outcome.kind, outcome.code, outcome.still_running) == ("unknown", "timeout", False)
    assert (project.folder / "out/began").exists()
    assert await tries("say", 1) == {"got": "x"}
    assert not survivors(project)


async def test_a_read_with_too_much_output_fails(trespasser, project):
    tries = trespasser("read", output="100KB")

    outcome = await project.call(action="say", target="400000")

    assert (outcome.kind, outcome.code) == ("failed", "output_too_large")
    assert await tries("say", 90_000) == {"got": "x" * 90_000}


async def test_stderr_goes_to_the_log_cut_short(trespasser, caplog):
    assert await trespasser()("complain", MIB) == {"got": MIB}

    assert "e" * 4000 in caplog.text
    assert len(caplog.text) < 5000


@pytest.mark.parametrize(("effect", "kind"), [("read", "failed"), ("idempotent", "unknown"), ("write", "unknown")])
async def test_a_failing_exit_does_not_prove_that_nothing_happened(trespasser, project, effect, kind):
    trespasser(effect)

    assert (await project.call(action="exit", target="1")).kind == kind


async def test_a_sandbox_that_does_not_start_proves_it(trespasser, project, monkeypatch):
    trespasser(write=["out"])
    monkeypatch.setattr("checkrein_executor.sandbox.bubblewrap.SCRATCH", "/proc/cannot-be-made")

    outcome = await project.call(action="write", target="out/report")

    assert (outcome.kind, outcome.code) == ("retry", "not_started")
    assert not (project.folder / "out/report").exists()


async def test_without_bubblewrap_it_does_not_run_bare(trespasser, project, monkeypatch):
    trespasser(write=["out"])
    monkeypatch.setenv("PATH", str(project.folder))

    outcome = await project.call(action="write", target=str(project.folder / "out/report"))

    assert (outcome.kind, outcome.code) == ("retry", "not_started")
    assert not (project.folder / "out/report").exists()


async def test_nothing_starts_after_the_deadline(trespasser, project):
    trespasser(write=["out"])

    assert (await project.call(-1, action="write", target="out/report")).kind == "retry"
    assert not (project.folder / "out/report").exists()
