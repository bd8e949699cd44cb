"""One mail to one recipient, sent at most once.

A failure is told in words of our own. Those of the library or of the server could quote an address or a password.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from email.message import EmailMessage
from email.policy import SMTP

from checkrein.config.mail import MailServer
from checkrein.errors import CheckreinError

PORTS = {"starttls": 587, "implicit": 465, "none": 25}
QUIT_SECONDS = 1


class MailError(CheckreinError):
    """`code` is the server's refusal, if it gave one. Unless `maybe_sent`, the server has not taken the mail."""

    def __init__(self, message: str, *, code: int | None = None, maybe_sent: bool = False) -> None:
        super().__init__(message)
        self.code, self.maybe_sent = code, maybe_sent


async def send_mail(server: MailServer, id: str, recipient: str, subject: str, text: str, *, seconds: float) -> None:
    """Return once the server has taken the mail. Raises MailError."""
    import aiosmtplib  # A server that sends no mail starts faster without it.

    content, handed_over = _compose(server, id, recipient, subject, text), False
    session = aiosmtplib.SMTP(
        hostname=server.host,
        port=server.port or PORTS[server.tls],
        use_tls=server.tls == "implicit",
        start_tls=server.tls == "starttls",
        username=server.username,
        password=server.password.get_secret_value() if server.password else None,
        local_hostname=server.domain,
        timeout=None,
    )
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    try:
        async with asyncio.timeout_at(deadline):
            await session.connect()
            await session.mail(server.sender)
            await session.rcpt(recipient)
            if loop.time() >= deadline:  # After a freeze, an answer can be read before the timer fires.
                raise TimeoutError
            handed_over = True
            await session.data(content)
    except (aiosmtplib.SMTPException, OSError, ValueError) as error:
        cause = type(error).__name__
        if isinstance(error, aiosmtplib.SMTPRecipientRefused):
            raise MailError(f"the mail server refused the recipient with {error.code}", code=error.code) from None
        if isinstance(error, aiosmtplib.SMTPResponseException) and 400 <= error.code < 600:
            raise MailError(f"the mail server answered {error.code} ({cause})", code=error.code) from None
        if handed_over:
            raise MailError(
                f"the mail server did not say whether it took the mail ({cause})", maybe_sent=True
            ) from None
        remedy = "check host, port, tls and the server's certificate"
        raise MailError(f"no mail session was held ({cause}); {remedy}") from None
    else:
        with suppress(aiosmtplib.SMTPException, OSError):  # The mail is taken, however the session ends.
            await session.quit(timeout=QUIT_SECONDS)
    finally:
        session.close()


def _compose(server: MailServer, id: str, recipient: str, subject: str, text: str) -> bytes:
    message = EmailMessage(SMTP)
    message["From"], message["To"] = server.sender, recipient
    # The library would decode an encoded word, and with it any line break that it hides.
    message["Subject"] = " ".join(subject.split()).replace("=?", "= ?")
    message["Date"] = datetime.now(UTC)
    message["Message-ID"] = f"<{id}@{server.domain}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text, cte="quoted-printable")
    return message.as_bytes()
