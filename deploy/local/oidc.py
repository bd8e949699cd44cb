"""A real OpenID provider: the npm package oidc-provider, on Node.js from conda-forge. It checks no password."""

import json
import secrets
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from deploy.local import node
from deploy.local.cache import installed
from deploy.local.processes import Process, Server, free_port

PACKAGE = "oidc-provider@9.16.1"
SCRIPT = Path(__file__).with_suffix(".mjs")


class IdentityProvider(Server):
    """`people` gives the claims of each who may sign in. `keys` are private JWKs, and the first of them signs.

    Its one client is `local`, with `secret`. It may send a browser back to any of `callbacks`.
    """

    def __init__(self, folder: Path, people: Mapping[str, Mapping[str, Any]], *callbacks: str) -> None:
        self._folder, self._people, self._callbacks = folder.absolute(), people, callbacks
        self.issuer = f"http://127.0.0.1:{free_port()}"
        self.keys = [new_key()]
        self.secret, self._callback = secrets.token_hex(16), f"{self.issuer}/signed-in"

    def sign_in(self, person: str, audience: str) -> str:
        """Go through the authorization code flow as a browser would, and return the access token."""
        common = {"client_id": "local", "redirect_uri": self._callback, "resource": audience}
        with httpx.Client(base_url=self.issuer, follow_redirects=True, trust_env=False, timeout=30) as browser:
            page = browser.get("/auth", params=common | {"response_type": "code", "scope": "openid api"})
            page = browser.post(page.url, data={"prompt": "login", "login": person})
            page = browser.post(page.url, data={"prompt": "consent"})
            grant = common | {"grant_type": "authorization_code", "code": page.url.params["code"]}
            answer = browser.post("/token", data=grant, auth=("local", self.secret))
        return str(answer.raise_for_status().json()["access_token"])

    def kill(self) -> None:
        self.process.kill()

    def start(self) -> None:
        """Start it, or start it again, with `keys` as they are now."""
        self.kill()
        client = {
            "client_id": "local",
            "client_secret": self.secret,
            "redirect_uris": [self._callback, *self._callbacks],
        }
        settings = {"issuer": self.issuer, "keys": self.keys, "client": client, "people": self._people}
        (self._folder / "oidc.json").write_text(json.dumps(settings))
        self.process.start()
        self.process.wait_until(lambda: "listening" in self.process.output())

    def _open(self, cleanup: ExitStack) -> None:
        home = installed("oidc", PACKAGE + SCRIPT.read_text(), _install)
        self._folder.mkdir(parents=True, exist_ok=True)
        command = [node.programs() / "node", home / SCRIPT.name, self._folder / "oidc.json"]
        self.process = Process(command, self._folder / "oidc.log")
        cleanup.callback(self.kill)
        self.start()


def new_key() -> dict[str, Any]:
    key = RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 2048), as_dict=True)
    del key["key_ops"]  # It says "sign", and would be published with the half that verifies.
    return key | {"kid": secrets.token_hex(8), "use": "sig"}


def _install(folder: Path) -> None:
    shutil.copy(SCRIPT, folder)  # Node.js looks for packages beside the script.
    node.install_package(PACKAGE, folder)
