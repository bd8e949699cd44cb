"""The sections for MCP, both ways: a tool that an MCP server provides, and an agent that is open to outside callers."""

from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from checkrein.config.fields import (
    AnyCase,
    HeaderName,
    HeaderValue,
    Seconds,
    Section,
    VariableName,
    WebAddress,
    matching,
)

COLLECT_TOOL = "checkrein_collect"
KEY_IN_META = "checkrein/key"


class McpServer(Section):
    url: WebAddress | None = None
    headers: dict[HeaderName, HeaderValue] = {}
    command: Annotated[list[str], Field(min_length=1)] | None = None
    env: dict[VariableName, SecretStr] = {}

    @model_validator(mode="after")
    def _choose_one(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("an MCP server is either reached or started. Give it a url or a command")
        if (self.url and self.env) or (self.command and self.headers):
            raise ValueError("headers go with a url, and env with a command. Remove the other")
        return self


class Mcp(McpServer):
    """`pin` is a digest of the tool as the server described it. An `atomic` tool's errors mean that it did nothing."""

    tool: Annotated[str, Field(min_length=1)]
    pin: Annotated[str, matching(r"sha256:[0-9a-f]{64}", "this is not a pin. `checkrein import mcp` prints it")]
    atomic: bool = False
    reuse: AnyCase[Literal["never", "caller", "tenant"]] = "caller"


class Direct(Section):
    """How long one direct call bears on the next: as a possible repeat, and after a refused `strict` approval."""

    repeat_window: Seconds = 600
    closed_for: Seconds = 3600
