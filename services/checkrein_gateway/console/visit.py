"""One request to the console: who makes it, what they sent, the API as they see it, and the ways to answer."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from checkrein.api.routes import read_body
from checkrein.client import operations
from checkrein.client.wire import Operation
from checkrein.errors import Refusal
from checkrein.resources import Identity
from checkrein_gateway.console.door import Site
from checkrein_gateway.console.rendering import LANGUAGES, THEMES, render
from checkrein_gateway.console.session import Session
from checkrein_gateway.loopback import Loopback

MAX_FORM_FIELDS = 2000
NOTICE_SECONDS = 30

_ORIGIN = re.compile(r"^https?://[^/]*")
_OWN_PAGE = re.compile(r"/(console/[!-~]*|\?[!-~]*)?")


def own_page(address: str | None, otherwise: str = "/") -> str:
    """An address from a link or a form is followed only if it is one of the console's."""
    return address if address and len(address) < 2000 and _OWN_PAGE.fullmatch(address) else otherwise


class Visit:
    def __init__(self, request: Request, site: Site) -> None:
        self.request, self.site, self.config = request, site, site.config()
        self.session = Session(request, self.config.console)
        self.provider = self.config.console.oidc if self.config.console else None
        self.id: str = request.path_params.get("id", "")
        self.query = {name: value.strip() for name, value in request.query_params.items() if value.strip()}
        self.form: dict[str, str] = {}
        self.me = Identity("", "", [])
        self.is_refresh = "checkrein-refresh" in request.headers
        self._api = Loopback(request, self.session.token)
        self._gaps: list[str] = []

    @property
    def here(self) -> str:
        """The page that the visitor is on. For a form, that is the one which it was sent from."""
        request = self.request
        address = request.headers.get("referer", "") if request.method == "POST" else str(request.url)
        return own_page(_ORIGIN.sub("", address))

    def has(self, *roles: str) -> bool:
        return any(role in self.me.roles for role in roles)

    async def identify(self) -> None:
        if not self.session.token:
            raise Refusal(401, "unauthenticated", "")
        self.me = await self.ask(operations.me())

    async def ask[Answer](self, operation: Operation[Answer]) -> Answer:
        """Raises Refusal."""
        return await self._api.perform(operation)

    async def ask_if_up[Answer](self, operation: Operation[Answer]) -> Answer | None:
        """For one part of a page. If its service is away, the page says so and shows the rest."""
        try:
            return await self.ask(operation)
        except Refusal as refusal:
            if refusal.status < 500:
                raise
            self._gaps.append(refusal.detail)
            return None

    async def read_form(self, *, signed: bool) -> None:
        try:
            text = (await read_body(self.request)).decode()
            fields = parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
        except ValueError:
            raise Refusal(400, "invalid_form", "The form could not be read. Reload its page and try again.") from None
        self.form = {name: value.replace("\r\n", "\n") for name, value in fields}
        if not self.session.is_from_console() or (signed and not self.session.is_proof(self.form.get("proof", ""))):
            raise Refusal(403, "foreign_form", "")

    def field(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def link(self, **changes: str | None) -> str:
        """This page's address, with other values in its query."""
        query = {name: value for name, value in (self.query | changes).items() if value}
        return self.request.url.path + (f"?{urlencode(query)}" if query else "")

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        session, theme = self.session, self.session.read("theme")
        frame = {
            "me": self.me,
            "has": self.has,
            "link": self.link,
            "here": self.here,
            "query": self.query,
            "proof": session.proof(),
            "in_session": bool(session.token),
            "theme": theme if theme in THEMES else THEMES[0],
            "notice": session.read("notice"),
            "gaps": list(dict.fromkeys(self._gaps)),
        }
        response = HTMLResponse(render(self._language(), template, frame | values), status)
        if not self.is_refresh:
            session.forget(response, "notice")
        return response

    def redirect(self, address: str, notice: str | None = None) -> Response:
        """`notice` names a message that the next page shows once."""
        response = RedirectResponse(address, 303)
        if notice:
            self.session.write(response, "notice", notice, NOTICE_SECONDS)
        return response

    def back(self, notice: str) -> Response:
        return self.redirect(self.here, notice)

    def _language(self) -> str:
        accepted = [each.strip()[:2].lower() for each in self.request.headers.get("accept-language", "").split(",")]
        return next(each for each in (self.session.read("language"), *accepted, "en") if each in LANGUAGES)
