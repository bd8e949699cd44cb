"""One embedded platform and one Chromium. Tests keep apart by using orders of their own."""

import secrets
from contextlib import ExitStack

import pytest

from tests.console import stage


@pytest.fixture(scope="session")
def platform(world, tmp_path_factory):
    with stage.running(tmp_path_factory.mktemp("console"), world) as platform:
        yield platform
        assert "Traceback" not in platform.log("gateway")


@pytest.fixture(scope="session")
def browser():
    """Playwright keeps an event loop in this thread, so it must end before another folder's async tests begin."""
    with stage.chromium() as browser:
        yield browser


@pytest.fixture
def order():
    return f"order-{''.join(secrets.choice('abcdefghjk') for _ in range(12))}"


@pytest.fixture(scope="session")
def profiles(browser, platform):
    """Two pages that tests take turns with, since a new profile costs more than most tests."""
    return [stage.new_page(browser, platform.url) for _ in range(2)]


@pytest.fixture
def visit(browser, platform, profiles):
    """Open a page as somebody. No page may raise an error, open a dialog or break its content security policy."""
    unused, faults = list(profiles), []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: faults.append(dialog.message),
        "console": lambda message: "Content Security Policy" in message.text and faults.append(message.text),
    }

    def open_page(who, address="/", *, url=None, **options):
        if url or options:
            page = stage.new_page(browser, url or platform.url, **options)
            cleanup.callback(page.context.close)
        else:
            page = unused.pop()
            cleanup.callback(page.context.clear_cookies)
            cleanup.callback(page.goto, "about:blank")
        for event, listener in listeners.items():
            page.on(event, listener)
            cleanup.callback(page.remove_listener, event, listener)
        if who:
            stage.sign_in(page, who)
        page.goto(address)
        return page

    with ExitStack() as cleanup:
        yield open_page
    assert faults == []
