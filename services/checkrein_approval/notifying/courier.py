"""One attempt at a delivery, over HTTP or SMTP.

A failure is told in words of our own. Those of a library or of the receiver could quote an address or a password.
"""

import logging
import time
from collections.abc import Mapping

import msgspec
import standardwebhooks
from pydantic import SecretStr
from yarl import URL

from checkrein.config.destinations import Email, Webhook
from checkrein.config.notices import Notice, map_texts
from checkrein.config.schema import Config
from checkrein.errors import CheckreinError, InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein.expressions.templates import render
from checkrein.protocols import cloudevents
from checkrein.protocols.outbound import NoResponseError, Outbound, Response
from checkrein.protocols.smtp import MailError, send_mail
from checkrein.resources import moment
from checkrein.traces import traceparent
from checkrein.values import parse_leniently
from checkrein_approval.notifying.deliveries import Attempt, Attempted
from checkrein_approval.notifying.notices import write_notice
from checkrein_approval.state import Delivery

ATTEMPT_SECONDS = 20

log = logging.getLogger("checkrein")


class _UndeliveredError(CheckreinError):
    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


async def deliver(config: Config, outbound: Outbound, attempt: Attempt) -> Attempted:
    delivery = attempt.delivery
    try:
        await _send(config, outbound, attempt)
    except _UndeliveredError as error:
        if delivery.error != str(error):
            until = f"{moment(delivery.give_up_at):%Y-%m-%d %H:%M:%S} UTC"
            log.warning("cannot deliver %s: %s. It is tried again until %s.", _describe(delivery), error, until)
        return Attempted(delivery.id, attempt.worker, str(error), error.retry_after_seconds)
    return Attempted(delivery.id, attempt.worker)


def log_abandoned(delivery: Delivery) -> None:
    log.error("gave up delivering %s after %d attempts: %s.", _describe(delivery), delivery.failures, delivery.error)


def _describe(delivery: Delivery) -> str:
    return f'the event "{delivery.event}" of {delivery.approval_id} to {delivery.destination}'


async def _send(config: Config, outbound: Outbound, attempt: Attempt) -> None:
    """The config may have changed since the event, so the destination must still be that tenant's."""
    delivery, approval = attempt.delivery, attempt.approval
    if delivery.section == "approval_systems":
        system = config.approval_systems.get(delivery.name)
        if system and system.tenant == approval.tenant and system.webhook:
            return await _post_signed(outbound, system.webhook, system.secret, attempt)
    elif (channel := config.notifications.get(delivery.name)) and channel.tenant == approval.tenant:
        if (webhook := channel.webhook) and delivery.recipient is None:
            notice = write_notice(approval, delivery.event, webhook.cut_at, config.console)
            return await _post_notice(outbound, webhook, notice, attempt)
        if (email := channel.email) and delivery.recipient in email.to:
            notice = write_notice(approval, delivery.event, email.cut_at, config.console)
            return await _mail(email, delivery.id, delivery.recipient, notice)
    raise _UndeliveredError("the config does not have this destination any more")


async def _post_signed(outbound: Outbound, url: SecretStr, secret: SecretStr, attempt: Attempt) -> None:
    delivery = attempt.delivery
    body, now = bytes(delivery.cloud_event), int(time.time())
    headers = {
        "content-type": cloudevents.CONTENT_TYPE,
        "webhook-id": delivery.id,
        "webhook-timestamp": str(now),
        "webhook-signature": standardwebhooks.Webhook(secret.get_secret_value()).sign(delivery.id, moment(now), body),
    }
    await _post(outbound, url, headers, body, attempt)


async def _post_notice(outbound: Outbound, webhook: Webhook, notice: Notice, attempt: Attempt) -> None:
    headers = {"content-type": "application/json; charset=utf-8"}
    headers |= {name.lower(): value.get_secret_value() for name, value in webhook.headers.items()}
    body = msgspec.json.encode(map_texts(webhook.body, lambda template: _fill(template, notice)))
    response = await _post(outbound, webhook.url, headers, body, attempt)
    if webhook.delivered_when:
        _require(webhook.delivered_when, response)


async def _post(
    outbound: Outbound, url: SecretStr, headers: Mapping[str, str], body: bytes, attempt: Attempt
) -> Response:
    headers = {**headers, "traceparent": traceparent(attempt.subject.trace_id, attempt.approval.id)}
    try:
        response = await outbound.send("POST", URL(url.get_secret_value()), headers, body, seconds=ATTEMPT_SECONDS)
    except NoResponseError as error:
        unreached = "no connection was made; check the address and the receiver's certificate"
        raise _UndeliveredError("the receiver did not answer" if error.sent else unreached) from None
    if not 200 <= response.status < 300:
        raise _UndeliveredError(f"the receiver answered {response.status}", response.retry_after_seconds())
    return response


def _require(condition: str, response: Response) -> None:
    answer = parse_leniently(response.text())
    try:
        if Scope({"response": answer}).holds(condition):
            return
    except InvalidInputError as error:
        raise _UndeliveredError(f"the answer does not fit delivered_when: {error}") from None
    fields = answer if isinstance(answer, dict) else {}
    codes = "".join(f" ({name} {fields[name]})" for name in ("code", "errcode") if isinstance(fields.get(name), int))
    raise _UndeliveredError(f"the answer{codes} does not meet delivered_when", response.retry_after_seconds())


async def _mail(email: Email, id: str, recipient: str, notice: Notice) -> None:
    subject, text = _fill(email.subject, notice), _fill(email.text, notice)
    try:
        await send_mail(email, id, recipient, subject, text, seconds=ATTEMPT_SECONDS)
    except MailError as error:
        raise _UndeliveredError(str(error)) from None


def _fill(template: str, notice: Notice) -> str:
    try:
        return render(template, notice._asdict())
    except InvalidInputError as error:
        raise _UndeliveredError(str(error)) from None
