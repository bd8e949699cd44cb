"""Every page, full of content: accessible, within a phone's width, light, and in both languages."""

import re
from string import Formatter
from typing import get_args

import pytest
from playwright.sync_api import expect

from checkrein.resources import ApprovalStatus, Level, Outcome, Reason, RunStatus, Verdict
from checkrein_gateway.console.rendering import HOME, Catalog
from deploy.local.chromium import axe_script
from tests.console import scenery, stage
from tests.console.stage import DESKTOP, PHONE, press
from tests.e2e.api import Api
from tests.world import call

MAX_FIRST_LOAD_BYTES = 300_000
LOOKS = {
    "light desktop": {"viewport": DESKTOP},
    "dark Chinese phone": {"viewport": PHONE, "color_scheme": "dark", "locale": "zh-CN"},
}
FIND_VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"], preload: false})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => [each.id, each.nodes[0].html, each.nodes[0].failureSummary])"""


@pytest.fixture(scope="module")
def shop(world, tmp_path_factory):
    """A platform of its own, since the scenery leaves a stop on."""
    with stage.running(tmp_path_factory.mktemp("shop"), world) as platform, Api(platform.url, None) as api:
        yield platform.url, scenery.fill(api, world)


@pytest.mark.parametrize("look", LOOKS)
def test_no_page_has_a_serious_violation_or_scrolls_sideways(visit, shop, look):
    url, pages = shop
    page, faults = visit("dana", url=url, **LOOKS[look]), {}
    page.add_init_script(path=axe_script())

    def examine(name):
        overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
        if found := page.evaluate(FIND_VIOLATIONS) or overflow > 0:
            faults[name] = found

    for name, address in pages.items():
        assert page.goto(address).status == (404 if name == "missing" else 200), name
        examine(name)
    page.goto(pages["edit"])
    page.get_by_label("amount").fill("6")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.wait_for_selector("ins")
    examine("edit's review")
    page.click(".account")
    examine("settings")
    assert not faults, str(faults)


def test_the_overview_counts_what_happened(visit, shop):
    page = visit("ops", "/console/overview?range=week", url=shop[0])
    expect(page.locator("#runs .big")).to_have_text("9")
    expect(page.locator("#runs .legend > *")).to_have_text(
        ["Completed 1", "Under way 6", "In trouble 2", "Called off 0"]
    )
    expect(page.locator("#refusals .big")).to_have_text("1")
    expect(page.locator("#wait")).to_contain_text("Requests decided: 1")
    spent = page.request.get("/v1/usage?by=tenant", headers={"Authorization": "Bearer token-of-ops"}).json()
    expect(page.locator("#cost .big")).to_have_text(f"{spent['items'][0]['usage']['cost']:.4f}")


def test_language_and_theme_can_be_chosen(visit):
    page = visit("maria")
    for choice in ("Dark", "简体中文"):
        press(page, "maria")
        press(page, choice)
    expect(page.get_by_role("heading", level=1)).to_contain_text("待办")
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"


def test_a_first_load_of_200_rounds_is_light_and_from_this_host_alone(visit, platform, api, order):
    run = api.run(*[call("get_order", order_id=order)] * 199)
    page = visit("shop", f"/console/runs/{run['id']}", url=platform.url)
    loaded = page.evaluate("performance.getEntries().filter(each => each.transferSize).map(each => each.toJSON())")
    expect(page.locator(".waterfall tbody tr")).to_have_count(200)
    assert all(each["name"].startswith(platform.url) for each in loaded)
    assert len(loaded) >= 3
    assert sum(each["transferSize"] for each in loaded) < MAX_FIRST_LOAD_BYTES


def test_every_sentence_and_code_is_in_both_languages():
    english, chinese = Catalog("en").tables, Catalog("zh").tables
    templates = "".join(path.read_text() for path in HOME.glob("templates/*"))
    sentences = {found[2] for found in re.finditer(r"""\bt\((["'])(.*?)\1""", templates)}

    def names(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    assert sentences ^ chinese["text"].keys() == set()
    assert [each for each in sentences if names(each) != names(chinese["text"][each])] == []
    assert [kind for kind in english if english[kind].keys() != chinese[kind].keys()] == ["text"]
    codes = [("status", RunStatus), ("reason", Reason), ("level", Level), ("approval", ApprovalStatus)]
    for kind, literal in [*codes, ("verdict", Outcome), ("verdict", Verdict)]:
        assert set(get_args(literal)) - english[kind].keys() == set()
