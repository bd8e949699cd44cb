"""Tools that send one email. The arguments choose an allowed recipient, a subject and a text, and no other header."""

import unicodedata
from collections.abc import AsyncIterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from checkrein.config.fields import Mailbox
from checkrein.config.mail import EmailTool
from checkrein.config.schema import Tool
from checkrein.errors import InvalidInputError
from checkrein.protocols.smtp import MailError, send_mail
from checkrein.values import to_json
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.means import Means
from checkrein_executor.tools.runtime import TOO_LATE, Clock, Runtime

_MAILBOX: TypeAdapter[str] = TypeAdapter(Mailbox)


def runtime(tool: Tool, means: Means) -> Runtime:
    assert tool.email
    return EmailRuntime(tool.email, means.clock)


class EmailRuntime(Runtime):
    def __init__(self, email: EmailTool, clock: Clock) -> None:
        self._email, self._clock = email, clock
        self.target = [email.host, email.port, email.sender]

    def check(self, arguments: dict[str, Any]) -> None:
        try:
            recipient = _MAILBOX.validate_python(arguments["to"])
        except ValidationError:
            raise InvalidInputError("to must be one bare address, such as name@example.com") from None
        if not self._email.allows(recipient):
            raise InvalidInputError("to is not among the recipients that this tool may write to")
        subject = arguments["subject"]
        if "=?" in subject or any(unicodedata.category(each) in ("Cc", "Zl", "Zp") for each in subject):
            raise InvalidInputError('subject must be one line, without control characters or "=?"')

    async def run(self, attempt: Attempt) -> AsyncIterator[Outcome]:
        to, subject, text = (attempt.arguments[name] for name in ("to", "subject", "text"))
        if (seconds := attempt.deadline - self._clock()) <= 0:
            yield TOO_LATE
            return
        try:
            await send_mail(self._email, attempt.call_id, to, subject, text, seconds=seconds)
        except MailError as error:
            yield _outcome(error)
        else:
            yield Outcome("done", to_json({"sent": True, "id": attempt.call_id}))


def _outcome(error: MailError) -> Outcome:
    message = f"The call failed: {error}."
    if error.code:  # In SMTP, a refusal of any step says that the mail was not taken.
        return Outcome("retry" if error.code < 500 else "failed", message, f"smtp_{error.code}")
    return Outcome("unknown" if error.maybe_sent else "retry", message, "unreachable")
