"""Deciding in a browser. Each decision is counted at the target."""

import json

from playwright.sync_api import expect

from tests.console.stage import PHONE, card, follow, notice, press, refund, refunded
from tests.e2e.api import codes
from tests.world import Reply, call, turn

LONG_ID = 2**64 - 1
MARKUP = "<img src=x onerror=alert(1)></textarea><b>{{ 7*7 }}&amp;"
HOSTILE = f"{MARKUP}\u202egpj.exe"
SPELT_OUT = f"{MARKUP}\\u202egpj.exe"


def open_card(visit, who, approval, **options):
    return visit(who, f"/console/approvals/{approval['id']}", **options)


def test_a_request_appears_by_itself_and_approving_it_pays_once(visit, api, world, order):
    world.plan(order, "get_order", *[Reply(body=b'{"total": 42.5}')] * 2)
    page = visit("maria", viewport=PHONE)
    run = api.start(turn(refund(order), saying="It arrived broken."))
    request = card(page, api.pending(run))

    expect(request.get_by_role("heading", level=2)).to_have_text(f"Refund $20 for order {order}")
    expect(request.locator("dd")).to_have_text([order, "20", "42.5"])
    for text in ("Asked for by shop", "refund_order approval", "Expires in 24 hours", "It arrived broken.", "0/1"):
        expect(request).to_contain_text(text)
    assert refunded(world, order) == []
    press(request, "Approve")
    expect(notice(page)).to_contain_text("Approved")
    api.finish(run)
    assert refunded(world, order) == [20]


def test_the_second_half_of_a_double_click_does_not_decide_the_next_card(visit, api, world, order):
    first, second = (api.pending(api.start(refund(order + more))) for more in ("-\u0430a", ""))
    page = visit("maria", viewport=PHONE)
    expect(card(page, first)).to_contain_text("Mixed alphabets \u0430 U+0430")
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    press(card(page, first), "Approve")
    expect(notice(page)).to_contain_text("Approved")
    page.wait_for_load_state()
    card(page, second).get_by_role("button", name="Approve").dispatch_event("click")
    assert page.locator("form[aria-busy]").count() == 0

    page.clock.resume()
    press(card(page, second), "Reject")
    press(card(page, second), "Yes, reject it")
    expect(notice(page)).to_contain_text("Rejected")
    assert refunded(world, order) == []


def test_rejecting_by_keyboard_tells_the_model_why(visit, api, world, order):
    run = api.start(refund(order))
    page = open_card(visit, "maria", api.pending(run))
    page.get_by_role("button", name="Reject", exact=True).focus()
    for key in ("Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("No receipt.")
    page.keyboard.press("Tab")
    with page.expect_navigation():  # A click waits for the next page, but a key does not.
        page.keyboard.press("Enter")

    api.finish(run)
    assert refunded(world, order) == []
    assert codes(world.told(order)) == ["rejected"]
    assert "No receipt." in world.told(order)[0]["error"]["message"]


def test_a_tap_beside_a_sheet_does_not_approve_what_lies_behind(visit, api, world, order):
    run = api.start(refund(order))
    page = open_card(visit, "maria", api.pending(run), has_touch=True)
    press(page, "Reject")
    box = page.get_by_role("button", name="Approve").bounding_box()
    page.touchscreen.tap(box["x"] + 5, box["y"] + 5)
    expect(page.get_by_role("dialog")).to_have_count(0)

    press(page, "Reject")
    press(page, "Yes, reject it")
    api.finish(run)
    assert (refunded(world, order), codes(world.told(order))) == ([], ["rejected"])


def test_an_edit_shows_its_changes_and_leaves_the_rest_exact(visit, api, world, order):
    run = api.start(refund(order, customer_id=LONG_ID, note=HOSTILE))
    page = open_card(visit, "maria", api.pending(run))
    follow(page, "Edit")
    expect(page.get_by_label("customer_id")).to_have_value(str(LONG_ID))
    for typed, complaint in (("20", "Nothing has changed"), ("1,5", "Write a number"), ("-1", "would not accept")):
        page.get_by_label("amount").fill(typed)
        press(page, "Review the changes")
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    page.get_by_label("amount").fill("12.5")
    press(page, "Review the changes")
    press(page, "Keep editing")
    page.get_by_label("method").select_option(label="store credit")
    press(page, "Review the changes")

    expect(page.locator("del")).to_have_text(["20", "(not set)"])
    expect(page.locator("ins")).to_have_text(["12.5", "store credit"])
    press(page, "Approve with these changes")
    api.finish(run)
    [sent] = world.received(order, "refund")
    kept = {"order_id": order, "customer_id": LONG_ID, "note": HOSTILE}
    assert sent.arguments == kept | {"amount": 12.5, "method": "store credit"}


def test_a_quorum_takes_two_browsers(visit, api, world, order):
    sooner_asked = api.pending(api.start(refund(f"{order}-small")))
    run = api.start(refund(order, 900))
    approval = api.pending(run)
    maria, chen = visit("maria"), visit("chen")
    listed = maria.get_by_role("article").evaluate_all("cards => cards.map(card => card.id)")
    assert listed.index(approval["id"]) < listed.index(sooner_asked["id"])

    press(card(chen, sooner_asked), "Reject")
    card(chen, sooner_asked).get_by_label("Comment").fill("Half a thought")
    press(card(maria, approval), "Approve")
    expect(notice(maria)).to_contain_text("waits for more")
    expect(card(maria, approval)).to_have_count(0)
    expect(card(chen, approval)).to_contain_text("1/2")
    expect(card(chen, sooner_asked).get_by_label("Comment")).to_have_value("Half a thought")
    assert refunded(world, order) == []

    press(card(chen, sooner_asked), "Yes, reject it")
    press(card(chen, approval), "Approve")
    api.finish(run)
    assert refunded(world, order) == [900]


def test_a_card_that_changed_since_it_was_drawn_cannot_be_approved(visit, api, world, order):
    """With no script, the card stays as it was drawn. The new version is then decided with none too."""
    run = api.start(refund(order))
    page = open_card(visit, "maria", api.pending(run), java_script_enabled=False)
    api.edit(run, "intern", amount=900)
    press(page, "Approve")

    expect(notice(page)).to_contain_text("your decision was not counted")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    assert (api.pending(run)["votes"], refunded(world, order)) == ([], [])
    follow(page, "See the new version")
    expect(page.locator("ins")).to_have_text("900")
    press(page, "Approve")
    api.approve(run, "chen")
    api.finish(run)
    assert refunded(world, order) == [900]


def test_text_from_input_model_and_tool_is_inert_and_exact(visit, api, world, order):
    world.plan(order, "get_order", *[Reply(body=json.dumps({"id": LONG_ID - 2, HOSTILE: HOSTILE}).encode())] * 2)
    said = f"{HOSTILE} {LONG_ID - 3}"
    task = world.learn(f"{HOSTILE} {LONG_ID - 1}", turn(refund(order, customer_id=LONG_ID, note=HOSTILE), saying=said))
    run = api.ask("shop", "POST", "/v1/runs", json={"agent": "support", "input": task}).json()
    page = open_card(visit, "dana", api.pending(run))
    expect(page.get_by_text("Hidden characters")).to_have_count(2)

    def look(times, ids):
        text = page.locator("main").text_content()
        assert text.count(SPELT_OUT) >= times, page.url
        assert all(str(LONG_ID - less) in text for less in ids), page.url
        assert "\u202e" not in page.content()
        assert page.locator("main img").count() == 0

    look(5, range(4))
    api.approve(run, comment=HOSTILE)
    api.finish(run)
    replay = f"/console/runs/{run['id']}"
    for address, times, ids in [
        (replay, 5, range(4)),
        (f"{replay}/rounds/1", 5, range(4)),
        (f"{replay}/rollback", 1, [0]),
        ("/console/runs", 1, [1]),
        (f"/console/audit?id={run['id']}", 5, range(4)),
    ]:
        page.goto(address)
        look(times, ids)


def test_a_long_request_is_decided_only_where_it_is_shown_whole(visit, api, order):
    run = api.start(refund(order, note="word " * 2000 + "the end"))
    approval, page = api.pending(run), visit("maria")
    expect(card(page, approval).get_by_role("button")).to_have_count(0)
    follow(card(page, approval), "This one is long. Read it and decide")
    expect(page.locator("dd").nth(2)).to_contain_text("word the end")
    api.reject(run)


def test_a_requester_starts_a_run_answers_it_and_continues_it(visit, world, order):
    task = world.learn(f"Help with {order}", call("ask_requester", question="Which size?"), "Sent.", "Glad to help.")
    page = visit("kiosk", "/console/runs")
    follow(page, "Start a run")
    page.get_by_label("What should it do?").fill(task)
    page.get_by_text("Add context").click()
    page.locator("[name=context]").fill("{")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("not valid JSON")
    page.locator("[name=context]").fill('{"customer": 7}')
    press(page, "Start")
    expect(page.locator("#page")).to_contain_text("The model asks")

    follow(page, "Inbox")
    page.get_by_label("Your answer").fill("Medium")
    press(page, "Send the answer")
    follow(page, "Runs")
    page.get_by_role("searchbox").fill(order.upper())
    press(page, "Search")
    follow(page, task)
    expect(page.locator("#rounds")).to_contain_text('{"answer":"Medium"}')
    page.get_by_label("Continue the conversation").fill("Thank you")
    press(page, "Continue")
    expect(page.locator("#outcome")).to_contain_text("Glad to help.")
    follow(page, "What the model saw")
    expect(page.locator(".message")).to_contain_text(["You handle returns", task, "Which size?", "Medium", "Thank you"])
