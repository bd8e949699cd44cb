"""The sections that say who hears of approvals: approval systems, and channels for notifications."""

import base64
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    model_validator,
)

from checkrein.config.fields import (
    AboutResponse,
    AnyCase,
    HeaderName,
    HeaderValue,
    Mailbox,
    Name,
    Role,
    Seconds,
    SecretAddress,
    Section,
)
from checkrein.config.mail import MailServer
from checkrein.config.notices import check_notice_template, map_texts

NoticeTemplate = Annotated[str, AfterValidator(check_notice_template), Field(validate_default=True)]
EventName = Literal[
    "requested", "reminded", "escalated", "voted", "approved", "rejected", "expired", "withdrawn", "superseded"
]


def _webhook_secret(value: SecretStr) -> SecretStr:
    try:
        key = base64.b64decode(value.get_secret_value().removeprefix("whsec_") + "==")
    except ValueError:
        key = b""
    if len(key) < 16:
        raise ValueError("the secret must be whsec_ and 16 or more bytes in base64. Make them: openssl rand -base64 32")
    return value


class Email(MailServer):
    to: Annotated[list[Mailbox], Field(min_length=1, max_length=100)]
    subject: NoticeTemplate = "{{ title }}"
    text: NoticeTemplate = "{{ summary }}"
    cut_at: Annotated[int, Field(ge=200)] = 100_000


class Webhook(Section):
    """`delivered_when` is for a service that answers 200 to what it refuses."""

    url: SecretAddress
    headers: dict[HeaderName, HeaderValue] = {}
    body: dict[str, Annotated[Any, AfterValidator(lambda value: map_texts(value, check_notice_template))]]
    delivered_when: AboutResponse | None = None
    cut_at: Annotated[int, Field(ge=200)] = 2000


class Destination(Section):
    """It hears of one tenant's approvals. An event that it has not taken within `retry_for` is given up."""

    tenant: Name = "default"
    retry_for: Seconds = 86_400


class Channel(Destination):
    email: Email | None = None
    webhook: Webhook | None = None
    roles: list[Role] = []
    events: list[AnyCase[EventName]] = ["requested", "reminded", "escalated"]

    @model_validator(mode="after")
    def _choose_one(self) -> Self:
        if (self.email is None) == (self.webhook is None):
            raise ValueError("a channel must say how it sends. Give it either email or webhook")
        return self


class ApprovalSystem(Destination):
    secret: Annotated[SecretStr, AfterValidator(_webhook_secret)]
    roles: list[Role]
    webhook: SecretAddress | None = None
