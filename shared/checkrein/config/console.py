"""The section that says where people reach the console, and how it signs them in at the identity provider."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr
from yarl import URL

from checkrein.config.fields import ProtectedAddress, Section, WebAddress


def _origin(value: str) -> str:
    url = URL(value)
    if url.path != "/" or url.query_string or url.fragment:
        raise ValueError("the console needs a host of its own. Give an address with no path")
    return str(url.origin())


class OidcClient(Section):
    """The console as the provider knows it. `parameters` are added to the requests for a code and for a token."""

    client_id: Annotated[str, Field(min_length=1)]
    client_secret: SecretStr | None = None
    scope: str = "openid profile email"
    parameters: dict[str, str] = {}
    token_url: ProtectedAddress | None = None


class Console(Section):
    url: Annotated[WebAddress, AfterValidator(_origin)]
    oidc: OidcClient | None = None
