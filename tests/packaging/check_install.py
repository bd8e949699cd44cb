"""Checkrein as a stranger gets it: in a new environment, with nothing of this checkout on any path."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from deploy.local.cache import conda
from deploy.local.processes import Process, answers, free_port, run
from tests.e2e.api import eventually
from tests.world import call, script

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OLDEST, *_, NEWEST = re.findall(r"Python :: (3\.\d+)", " ".join(PROJECT["classifiers"]))
TASK = script(call("get_order", order_id="A1"), call("refund_order", order_id="A1", amount=42.5), "Refunded.")
QUERY_TOOL = "tools: {ask: {sql: {database: 'sqlite:///shop.db', tables: [orders]}}}"
OF_EXTRAS = {"mcp", "mcp_types", "httpx2", "sqlglot", "opentelemetry"}
IMPORT_EVERY_MODULE = """
import importlib, importlib.metadata
for file in importlib.metadata.files("checkrein"):
    if file.suffix == ".py" and file.name != "env.py":  # Alembic runs that one.
        try:
            importlib.import_module(".".join(file.with_suffix("").parts).removesuffix(".__init__"))
        except ModuleNotFoundError as error:
            print(error.name.partition(".")[0])
"""

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_SYSTEM_CERTS", "1")
    for name in list(os.environ):
        if name.startswith(("CHECKREIN_", "LLM_", "PYTHON", "VIRTUAL_ENV")) or name.endswith("_TOKEN"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, which is thereby checked too."""
    folder = tmp_path_factory.mktemp("dist")
    run(["uv", "build", "--out-dir", folder, ROOT], env=os.environ | {"UV_SYSTEM_CERTS": "1"})
    [built] = folder.glob("*.whl")
    return built


def test_the_wheel_holds_every_file_of_every_package_and_no_other(wheel):
    tracked = {path.partition("/")[2] for path in run(["git", "ls-files", "shared", "services"], cwd=ROOT).split()}
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert held == tracked
    assert {f"{name.partition('/')[0]}/py.typed" for name in held} <= held
    print(f"\nThe wheel has {len(held)} files in {wheel.stat().st_size / 1e6:.1f} MB.")


@pytest.mark.parametrize(
    ("source", "version", "installer"),
    [("wheel", OLDEST, "pip"), ("git", OLDEST, "uv"), ("wheel", NEWEST, "uv"), ("git", NEWEST, "pip")],
)
def test_an_install_leads_from_init_to_an_approved_action(source, version, installer, wheel, world, tmp_path):
    python = install(wheel if source == "wheel" else f"git+{ROOT.as_uri()}", version, installer, tmp_path / "my env")
    checkrein = python.with_name("checkrein")
    size = sum(file.stat().st_size for file in python.parents[1].glob("lib/**/*") if file.is_file())
    print(f"\nFrom {source} by {installer} on Python {version}: {size / 1e6:.0f} MB without bytecode.")

    assert set(run([python, "-c", IMPORT_EVERY_MODULE]).split()) <= OF_EXTRAS
    run([checkrein, "init"])
    refund_once_approved(checkrein, world)
    follow_the_advice_for_a_missing_extra(checkrein)
    shutil.rmtree(python.parents[1])


def install(source, version, installer, folder):
    with_gil = f"python_abi {version}.* *_cp{version.replace('.', '')}"
    base, python = conda(f"python{version}", f"python {version}.*", with_gil) / "bin/python", folder / "bin/python"
    if installer == "pip":
        run([base, "-m", "venv", folder])
        run([python, "-m", "pip", "install", "--no-compile", source])
    else:
        run(["uv", "venv", "--python", base, folder])
        run(["uv", "pip", "install", "--python", python, source])
    return python


def refund_once_approved(checkrein, world):
    port = free_port()
    env = os.environ | {"LLM_BASE_URL": f"{world.url}/llm", "CHECKREIN_URL": f"http://127.0.0.1:{port}"}

    def command(*arguments):
        return run([checkrein, *arguments], env=env)

    with ExitStack() as cleanup:
        server = Process([checkrein, "serve", "--port", str(port)], Path("server.log"), env)
        cleanup.callback(server.kill)
        server.start()
        server.wait_until(lambda: answers(port, "/readyz"))
        run_id = command("run", "support", TASK, "--no-follow").strip()
        [approval] = eventually(lambda: json.loads(command("approvals", "--json"))["items"])
        assert not Path("refunds.jsonl").exists()

        command("approve", approval["id"], "--as", "approver")
        eventually(lambda: json.loads(command("show", run_id, "--json"))["run"]["status"] == "completed")

        assert [json.loads(line)["amount"] for line in Path("refunds.jsonl").read_text().splitlines()] == [42.5]
        assert [path for path in ("/", "/metrics", "/openapi.json") if not answers(port, path)] == []
        assert server.terminate() == 0
        assert not re.search("Traceback|Warning", server.output())


def follow_the_advice_for_a_missing_extra(checkrein):
    Path("query.yaml").write_text(QUERY_TOOL)
    check = [checkrein, "check", "--config", "query.yaml"]
    advice = re.search(r"Run `(.*)`", subprocess.run(check, capture_output=True, text=True).stderr)[1]

    run(shlex.split(advice))

    assert "is good" in run(check)
