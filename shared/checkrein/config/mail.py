"""A mail server, for notifications and for tools, and the tool that sends through one."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from checkrein.config.fields import AnyCase, Host, Mailbox, Section, is_loopback, matching

EMAIL_DEFAULTS: dict[str, Any] = {
    "description": "Send a plain-text email to one recipient. A sent email cannot be taken back.",
    "parameters": {
        "type": "object",
        "properties": {
            "to": {"type": "string", "maxLength": 254, "description": "One address, such as name@example.com"},
            "subject": {"type": "string", "maxLength": 200, "description": "One line of up to 200 characters"},
            "text": {"type": "string", "maxLength": 50_000, "description": "The body, in plain text"},
        },
        "required": ["to", "subject", "text"],
    },
}

Recipients = Annotated[
    str,
    matching(
        r"(?a)(\*|([\w+'-]+\.)*[\w+'-]+)@(\*|([\w-]+\.)*[\w-]+)(?<![^*]@\*)",
        'write it as name@example.com, "*@example.com" for a whole domain, or "*@*" for anyone',
    ),
]


class MailServer(Section):
    host: Host
    tls: AnyCase[Literal["starttls", "implicit", "none"]] = "starttls"
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    username: str | None = None
    password: SecretStr | None = None
    sender: Mailbox = Field(alias="from")

    @property
    def domain(self) -> str:
        return self.sender.partition("@")[2]

    @model_validator(mode="after")
    def _guard_credentials(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together. Give both or neither")
        if self.password is not None and self.tls == "none" and not is_loopback(self.host):
            raise ValueError("the password would cross the network in the clear. Set tls to starttls or implicit")
        return self


class EmailTool(MailServer):
    to: Annotated[list[Recipients], Field(min_length=1)]

    def allows(self, mailbox: str) -> bool:
        patterns = {mailbox.lower(), f"*@{mailbox.lower().partition('@')[2]}", "*@*"}
        return any(allowed.lower() in patterns for allowed in self.to)
