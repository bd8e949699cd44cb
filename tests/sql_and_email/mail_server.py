"""An SMTP server on loopback that can misbehave."""

import asyncio

from tests.notifications.receivers import MailServer


class Mailbox(MailServer):
    """A mail's subject says how to treat it: refuse it, or take it and then hang up or stay silent."""

    def settings(self, **more):
        server = {"host": "127.0.0.1", "port": self.port, "tls": "none", "from": "agent@example.com"}
        return server | {"to": ["*@example.com", "Auditor@example.org"]} | more

    async def handle_DATA(self, server, session, envelope):
        if b"Subject: refuse" in envelope.content:
            return "554 Not from mail.test, with the-password"
        answer = await super().handle_DATA(server, session, envelope)
        if b"Subject: hang up" in envelope.content:
            server.transport.abort()
        if b"Subject: stay silent" in envelope.content:
            await asyncio.Event().wait()
        return answer

    async def handle_QUIT(self, server, session, envelope):
        return "421 Going down"
