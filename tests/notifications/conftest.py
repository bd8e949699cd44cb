"""A platform for each mode, and the receivers that it is told about. Tests keep apart by using orders of their own."""

import base64
import secrets
from pathlib import Path

import pytest

from deploy.local import Authority, Platform
from examples.serving import in_background
from tests.notifications.receivers import Hooks, MailServer


@pytest.fixture(scope="session")
def config():
    return Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="session")
def hooks():
    hooks = Hooks()
    with in_background(hooks.application()) as hooks.url:
        yield hooks


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def smtp(authority, tmp_path_factory):
    """Two servers that the platform trusts, one whose certificate it does not, and one without TLS."""
    stranger = Authority(tmp_path_factory.mktemp("stranger"))
    with (
        MailServer().running(authority.issue("mail")) as trusted,
        MailServer().running(authority.issue("implicit"), tls="ssl_context") as implicit,
        MailServer().running(stranger.issue("mail")) as impostor,
        MailServer().running() as cleartext,
    ):
        yield {"SMTP": trusted, "IMPLICIT": implicit, "IMPOSTOR": impostor, "CLEARTEXT": cleartext}


@pytest.fixture(scope="session")
def variables(world, hooks, smtp, authority):
    return {
        "WORLD_URL": world.url,
        "HOOKS_URL": hooks.url,
        "SSL_CERT_FILE": str(authority.certificate),
        **{f"{name}_PORT": str(server.port) for name, server in smtp.items()},
        **{
            f"{name}_SECRET": "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
            for name in ("DESK", "RIVAL", "TICKETS")
        },
    }


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notifying")


@pytest.fixture(scope="session")
def embedded(config, variables, folder):
    with Platform(config, folder, variables) as platform:
        yield platform
        assert "Traceback" not in platform.log("approval")


@pytest.fixture
def platform(embedded):
    return embedded
