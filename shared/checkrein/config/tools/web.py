"""How `http` and `openapi` tools prove who they are, and which operation an `openapi` tool is."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from checkrein.config.fields import HeaderName, HeaderValue, Section, WebAddress, matching
from checkrein.openapi.operations import Operation


class Basic(Section):
    username: Annotated[str, matching("[^:]+", "a user name cannot be empty or hold a colon")]
    password: SecretStr = SecretStr("")


class OAuth(Section):
    """The client credentials grant."""

    token_url: WebAddress
    client_id: Annotated[str, Field(min_length=1)]
    client_secret: Annotated[SecretStr, Field(min_length=1)]
    scope: str | None = None
    audience: str | None = None
    send_in: Literal["header", "body"] = "header"


class Credentials(Section):
    headers: dict[HeaderName, HeaderValue] = {}
    basic: Basic | None = None
    oauth: OAuth | None = None

    @model_validator(mode="after")
    def _one_authorization(self) -> Self:
        if sum(map(bool, (self.basic, self.oauth, "authorization" in map(str.lower, self.headers)))) > 1:
            raise ValueError("basic, oauth and an Authorization header would replace each other. Keep one")
        return self


class OpenApi(Credentials):
    """Loading the config supplies `_operation`. Only the executor is given `base_url` and the credentials."""

    _operation: Operation

    spec: Path
    operation: str
    base_url: Annotated[WebAddress, matching("[^?#{}]*", "leave out the query and any {placeholder}")] | None = None
