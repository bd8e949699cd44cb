"""A platform with its identity provider, and a browser that can reach nothing but this machine."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from deploy.local import Platform, free_port
from deploy.local.chromium import provide_chromium
from deploy.local.oidc import IdentityProvider
from tests.e2e.api import PATIENCE_SECONDS
from tests.world import call

CONFIG = Path(__file__).with_name("checkrein.yaml")
# So many groups that the token needs two cookies.
PEOPLE = {"lena": {"roles": ["treasury", *(f"group-{number:04}" for number in range(300))]}, "guest": {"roles": []}}
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1440, "height": 900}
# Parts of the browser that no page uses, and that would double what each costs.
LEAN = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,RenderDocument",
]

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@contextmanager
def running(folder, world, **split):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with IdentityProvider(folder, PEOPLE, f"{url}/console/callback") as provider:
        env = {"WORLD_URL": world.url, "CONSOLE_URL": url, "ISSUER": provider.issuer, "CLIENT_SECRET": provider.secret}
        with Platform(CONFIG, folder, env, port=port, **split) as platform:
            yield platform


@contextmanager
def chromium():
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=provide_chromium(), args=[*offline, *LEAN])
        yield browser
        browser.close()


def new_page(browser, url, **options):
    """A page in a browser profile of its own."""
    context = browser.new_context(base_url=url, **options)
    context.set_default_timeout(1000 * PATIENCE_SECONDS)
    return context.new_page()


def sign_in(page, who):
    page.request.post("/console/sign-in", form={"token": f"token-of-{who}"}, max_redirects=0)


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def follow(place, name):
    place.get_by_role("link", name=name, exact=True).click()


def card(page, thing):
    return page.locator(f'[id="{thing["id"]}"]')


def notice(page):
    return page.get_by_role("status")


def refund(order, amount=20, **more):
    return call("refund_order", order_id=order, amount=amount, **more)


def refunded(world, order):
    """The amount of each refund that reached the target."""
    return [each.arguments["amount"] for each in world.received(order, "refund")]
