"""An example, running: its API and an embedded Checkrein, with new secrets and data that do not outlast them."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from checkrein import Client
from checkrein.errors import ConfigError
from examples.demo.scenes import Example
from examples.serving import in_background

CHECKREIN = Path(sys.executable).with_name("checkrein")
APPROVER, OPERATOR = "maria", "ops"
START_SECONDS = 120


@dataclass(frozen=True)
class Stage:
    """Checkrein as three principals see it, and the example's own API. `links` sign each in to the console."""

    requester: Client
    approver: Client
    operator: Client
    api: httpx.Client
    links: dict[str, str]


@contextmanager
def staged(example: Example, model_env: Mapping[str, str]) -> Generator[Stage]:
    """`model_env` holds the LLM_ variables. Raises ConfigError if Checkrein does not start."""
    key = secrets.token_hex(16)
    tokens = {name: secrets.token_hex(16) for name in (example.requester, APPROVER, OPERATOR)}
    with in_background(example.application(key)) as api_url:
        env = {**model_env, f"{example.prefix}_URL": api_url, f"{example.prefix}_KEY": key}
        env |= {f"{name.upper()}_TOKEN": token for name, token in tokens.items()}
        requester_token, approver_token, operator_token = tokens.values()
        with (
            _embedded(example.config, env) as url,
            Client(url, requester_token) as requester,
            Client(url, approver_token) as approver,
            Client(url, operator_token) as operator,
            httpx.Client(base_url=api_url, headers={"X-Api-Key": key}, trust_env=False) as api,
        ):
            links = {name: f"{url}/console/sign-in#token={token}" for name, token in tokens.items()}
            yield Stage(requester, approver, operator, api, links)


@contextmanager
def _embedded(config: Path, env: Mapping[str, str]) -> Generator[str]:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    # A developer's own CHECKREIN_ settings must not point the demo at a database or broker.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CHECKREIN_")}
    with TemporaryDirectory(prefix="checkrein-demo-") as folder, Path(folder, "serve.log").open("w") as log:
        server = subprocess.Popen(
            [CHECKREIN, "serve", "--config", config, "--port", str(port)],
            env={**inherited, **env, "CHECKREIN_DATA_DIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            if not _becomes_ready(server, url := f"http://127.0.0.1:{port}"):
                raise ConfigError(f"Checkrein did not start:\n{Path(log.name).read_text().strip()}")
            yield url
        finally:
            server.kill()
            server.wait()


def _becomes_ready(server: subprocess.Popen[bytes], url: str) -> bool:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as http:
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if http.get(f"{url}/readyz").is_success:
                    return True
            time.sleep(0.05)
    return False
