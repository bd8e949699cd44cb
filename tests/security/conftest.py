"""A real identity provider, and what a platform that trusts it needs."""

from pathlib import Path

import pytest

from deploy.local.oidc import IdentityProvider

PEOPLE = {
    "maria": {"groups": ["treasury"], "org": {"id": "default"}},
    "omar": {"groups": ["staff", "treasury"], "org": {"id": "default"}},
    "rival": {"groups": ["staff", "treasury"], "org": {"id": "other"}},
    "ines": {"groups": ["staff", "review"], "org": {"id": "third"}},
    "guest": {"groups": ["approver", "operator"], "org": {"id": "default"}},
}


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    with IdentityProvider(tmp_path_factory.mktemp("oidc"), PEOPLE) as provider:
        yield provider


@pytest.fixture(scope="session")
def config():
    return Path(__file__).with_name("checkrein.yaml")


@pytest.fixture(scope="session")
def variables(world, provider):
    return {"WORLD_URL": world.url, "ISSUER": provider.issuer}
