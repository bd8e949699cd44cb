"""Signing in with a token, signing out, and the choice of language and theme."""

from starlette.responses import Response

from checkrein.client import operations
from checkrein.errors import Refusal
from checkrein_gateway.console.rendering import LANGUAGES, THEMES
from checkrein_gateway.console.visit import Visit, own_page
from checkrein_gateway.loopback import Loopback

PREFERENCE_SECONDS = 365 * 86_400


async def show(visit: Visit) -> Response:
    return form(visit, own_page(visit.query.get("next")))


async def with_token(visit: Visit) -> Response:
    return await admit(visit, visit.field("token"), own_page(visit.field("next")))


async def admit(visit: Visit, token: str, destination: str) -> Response:
    """Begin a session, if the API knows the token."""
    response = visit.redirect(destination)
    try:
        await Loopback(visit.request, token).perform(operations.me())
        visit.session.keep(response, token)
    except Refusal as refusal:
        return form(visit, destination, refusal, explained=token.count(".") == 2)
    return response


async def sign_out(visit: Visit) -> Response:
    response = visit.redirect("/", "signed_out")
    visit.session.keep(response, "")
    return response


async def choose_preferences(visit: Visit) -> Response:
    response = visit.redirect(own_page(visit.field("next")))
    for name, choices in (("language", LANGUAGES), ("theme", THEMES)):
        if visit.field(name) in choices:
            visit.session.write(response, name, visit.field(name), PREFERENCE_SECONDS)
    return response


def form(visit: Visit, destination: str, refusal: Refusal | None = None, *, explained: bool = False) -> Response:
    values = {"next": destination, "has_provider": bool(visit.provider), "refusal": refusal, "explained": explained}
    return visit.page("sign_in", refusal.status if refusal else 200, **values)
