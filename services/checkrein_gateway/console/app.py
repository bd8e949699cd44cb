"""Every page of the console, and what holds for all of them: the headers, the session and the check of a form."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from checkrein.errors import Refusal
from checkrein_gateway.console import attention, audit, canaries, edits, inbox, oidc, overview, replay, runs, signing_in
from checkrein_gateway.console.door import Site
from checkrein_gateway.console.rendering import ASSETS
from checkrein_gateway.console.visit import Visit

Page = Callable[[Visit], Awaitable[Response]]

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
OPEN_PAGES: dict[str, Page] = {
    "GET /console/sign-in": signing_in.show,
    "POST /console/sign-in": signing_in.with_token,
    "GET /console/sign-in/oidc": oidc.begin,
    "GET /console/callback": oidc.finish,
    "POST /console/sign-out": signing_in.sign_out,
    "POST /console/preferences": signing_in.choose_preferences,
}
PAGES: dict[str, Page] = {
    "GET /": inbox.show_inbox,
    "GET /console/": inbox.show_inbox,
    "GET /console/approvals/{id}": inbox.show_card,
    "POST /console/approvals/{id}": inbox.decide,
    "GET /console/approvals/{id}/edit": edits.show_form,
    "POST /console/approvals/{id}/edit": edits.submit,
    "GET /console/runs": runs.show_list,
    "GET /console/runs/new": runs.show_form,
    "POST /console/runs/new": runs.start,
    "GET /console/runs/{id}": replay.show_run,
    "GET /console/runs/{id}/rounds/{number}": replay.show_round,
    "GET /console/runs/{id}/case": replay.show_case,
    "POST /console/runs/{id}/answer": runs.answer,
    "POST /console/runs/{id}/continue": runs.continue_run,
    "POST /console/runs/{id}/cancel": runs.cancel,
    "POST /console/runs/{id}/resume": runs.resume,
    "GET /console/runs/{id}/rollback": runs.preview_rollback,
    "POST /console/runs/{id}/rollback": runs.roll_back,
    "GET /console/attention": attention.show,
    "POST /console/calls/{id}": attention.resolve,
    "GET /console/dead-letters/{id}": attention.show_dead_letter,
    "POST /console/dead-letters/{id}": attention.redrive,
    "GET /console/overview": overview.show,
    "POST /console/stops": overview.switch_stop,
    "POST /console/breakers": overview.close_breaker,
    "GET /console/policy": overview.show_policy,
    "POST /console/canaries/{id}": canaries.rule,
    "GET /console/audit": audit.show,
}


def build(site: Site) -> ASGIApp:
    def route(address: str, page: Page) -> Route:
        async def serve(request: Request) -> Response:
            response = await _answer(Visit(request, site), page, is_open=address in OPEN_PAGES)
            response.headers.update(HEADERS)
            return response

        method, path = address.split()
        return Route(path, serve, methods=[method])

    missing = {f"{method} /{{rest:path}}": _missing for method in ("GET", "POST")}
    routes = [route(address, page) for address, page in (OPEN_PAGES | PAGES | missing).items()]
    assets = [Route(asset.path, asset.serve) for asset in ASSETS.values()]
    return GZipMiddleware(Router([*assets, *routes], redirect_slashes=False), compresslevel=4)


async def _answer(visit: Visit, page: Page, *, is_open: bool) -> Response:
    try:
        if not is_open:
            await visit.identify()
        if visit.request.method == "POST":
            await visit.read_form(signed=not is_open)
        return await page(visit)
    except Refusal as refusal:
        if refusal.status == 401 and not is_open and not visit.me.name:  # A later 401 would only come again.
            return _ask_to_sign_in(visit)
        return visit.page("error", refusal.status, refusal=refusal)


def _ask_to_sign_in(visit: Visit) -> Response:
    if visit.is_refresh:
        return Response(status_code=401)
    query = urlencode({"next": visit.here})
    if visit.request.method == "POST":
        return visit.redirect(f"/console/sign-in?{query}", "session_ended")
    if visit.provider and visit.session.token.count(".") == 2:  # The provider may still know them, and not ask again.
        # Not a redirect: after a form, such as a search, `form-action` would keep the browser from following it there.
        response = signing_in.form(visit, visit.here)
        response.headers["Refresh"] = f"0; url=/console/sign-in/oidc?{query}"
        return response
    return signing_in.form(visit, "/") if visit.here == "/" else visit.redirect(f"/console/sign-in?{query}")


async def _missing(_: Visit) -> Response:
    raise Refusal(404, "not_found", "")
