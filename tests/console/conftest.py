"""One embedded platform and one Chromium. Tests keep apart by using orders of their own."""

import secrets

import pytest

from tests.console import stage
from tests.e2e.api import Api


@pytest.fixture(scope="package")
def platform(world, tmp_path_factory):
    with stage.running(tmp_path_factory.mktemp("console"), world) as platform:
        yield platform
        assert "Traceback" not in platform.log("gateway")


@pytest.fixture(scope="package")
def browser():
    """Playwright keeps an event loop in this thread, so it must end before another folder's async tests begin."""
    with stage.chromium() as browser:
        yield browser


@pytest.fixture
def order():
    return f"order-{''.join(secrets.choice('abcdefghjk') for _ in range(12))}"


@pytest.fixture
def api(platform, order):
    with Api(platform.url, order) as api:
        yield api


@pytest.fixture
def visit(browser, platform):
    """Open a page as somebody. No page may raise an error, open a dialog or break its content security policy."""
    pages, faults = [], []

    def open_page(who, address="/", *, url=platform.url, **options):
        pages.append(page := stage.signed_in(browser, url, who, **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []
