"""Servers on loopback that take webhooks and mail, and remember what they were sent."""

import asyncio
import email.policy
import json
import ssl
from contextlib import contextmanager
from dataclasses import dataclass

from aiohttp import web
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from deploy.local import free_port
from tests.e2e.api import eventually
from tests.world import USUAL


@dataclass(frozen=True)
class Hook:
    name: str
    headers: dict
    body: bytes
    taken: bool

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def event(self):
        return self.json.get("event") or self.json["type"].removeprefix("checkrein.approval.")


class Hooks:
    """A request is filed under its path, and is about each order that its body names."""

    def __init__(self):
        self._seen = []
        self._replies = {}

    def answer(self, name, order, reply):
        """Treat every request about this order like this, from now on."""
        self._replies[name, order] = reply

    def seen(self, name, order):
        return [each for each in self._seen if each.name == name and order.encode() in each.body]

    def events(self, name, order):
        return [each.event for each in self.seen(name, order) if each.taken]

    def take(self, name, order, event="requested"):
        """Wait until this event has been answered with success."""
        return eventually(lambda: [each for each in self.seen(name, order) if each.taken and each.event == event])[0]

    def application(self):
        app = web.Application()
        app.router.add_post("/{name}", self._receive)
        return app

    async def _receive(self, request):
        name, body = request.match_info["name"], await request.read()
        replies = dict(self._replies).items()
        reply = next((each for (to, order), each in replies if to == name and order.encode() in body), USUAL)
        headers = {header.lower(): value for header, value in request.headers.items()}
        self._seen.append(Hook(name, headers, body, taken=reply.status == 200 and not reply.hold))
        if reply.hold:
            await asyncio.Event().wait()
        return web.Response(status=reply.status, body=reply.body or b'{"code":0,"errcode":0}', headers=reply.headers)


class MailServer:
    """It takes a password with or without TLS, and turns busy@example.com away the first time."""

    def __init__(self):
        self.port = free_port()
        self.logins = []
        self.mail = []
        self._busy = True

    @contextmanager
    def running(self, certificate=None, tls="tls_context"):
        """With `tls="ssl_context"` it speaks TLS from the first byte, and otherwise after STARTTLS."""
        context = certificate and ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        if context:
            context.load_cert_chain(certificate)
        options = {tls: context, "authenticator": self._log_in, "auth_require_tls": False}
        controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="mail.test", **options)
        controller.start()
        try:
            yield self
        finally:
            controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == "busy@example.com" and self._busy:
            self._busy = False
            return "451 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mail.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    def _log_in(self, server, session, envelope, mechanism, credentials):
        self.logins.append((credentials.login, credentials.password, bool(session.ssl)))
        return AuthResult(success=True)
