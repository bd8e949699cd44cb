"""One embedded server for these tests, and ways to reach it as each of its principals."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from checkrein import Client
from checkrein_cli.main import main
from deploy.local.platform import CHECKREIN, Platform


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("CHECKREIN_", "LLM_")) or name.endswith("_TOKEN"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def server(variables, tmp_path_factory):
    config = Path(__file__).with_name("checkrein.yaml")
    with Platform(config, tmp_path_factory.mktemp("server"), variables) as platform:
        yield platform


@pytest.fixture
def signed_in(server, monkeypatch):
    monkeypatch.setenv("CHECKREIN_URL", server.url)
    monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-shop")
    for name in ("maria", "fiona", "frank", "ops"):
        monkeypatch.setenv(f"{name.upper()}_TOKEN", f"token-of-{name}")


@pytest.fixture
def shop(signed_in):
    with Client() as client:
        yield client


@pytest.fixture
def dead_url():
    """An address of ours on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def checkrein(capsys):
    """Run the command in this process."""

    def run(*arguments):
        try:
            code = main(arguments)
        except SystemExit as exit:
            code = exit.code
        return Finished(code, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start the installed command as a process of its own."""
    with ExitStack() as cleanup:

        def start(*arguments, **streams):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
            process = cleanup.enter_context(subprocess.Popen([CHECKREIN, *arguments], text=True, **pipes))
            cleanup.callback(process.kill)
            return process

        yield start
