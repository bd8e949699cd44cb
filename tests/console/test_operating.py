"""What an operator does in a browser, counted at the target."""

from playwright.sync_api import expect
from ruamel.yaml import YAML

from tests.console.stage import card, follow, notice, press, refund, refunded
from tests.e2e.api import eventually
from tests.world import HANG_UP, Reply, call, script, turn


def email(order, text="Hello"):
    return call("email_customer", order_id=order, text=text)


def test_settling_an_unknown_outcome_lets_the_run_go_on_without_a_repeat(visit, api, world, order):
    world.plan(order, "email", HANG_UP)
    run = api.start(email(order))
    unknown, page = api.unknown(run), visit("ops", "/console/attention")
    press(card(page, unknown), "It did not happen")
    press(card(page, unknown), "Yes, it did not happen")
    expect(page.get_by_role("heading", level=1)).to_have_text("It is too early to say")

    follow(page, "Try again")
    press(card(page, unknown), "It happened")
    card(page, unknown).get_by_role("textbox").fill('{"id": "M7"}')
    press(card(page, unknown), "Yes, it happened")
    api.reach(run, "completed")
    assert (world.actions(order), world.told(order)) == (["email"], [{"ok": True, "result": {"id": "M7"}}])


def test_a_run_at_its_limit_is_resumed_or_cancelled(visit, api, world, order):
    first, second = (api.run(email(order, text), email(order, f"{text} again"), agent="brief") for text in "ab")
    page = visit("ops", "/console/attention")
    press(card(page, first), "Resume")
    eventually(lambda: len(world.actions(order)) == 3)
    press(card(page, second), "Cancel run")
    press(card(page, second), "Yes, cancel it")
    api.reach(second, "cancelled")
    assert [each.arguments["text"] for each in world.received(order)] == ["a", "b", "a again"]


def test_a_stop_holds_calls_until_it_is_lifted(visit, api, world, order):
    page = visit("ops", "/console/overview")
    press(page, "Stop calls")
    page.get_by_label("What to stop").select_option("tool:email_customer")
    press(page, "Stop now")
    expect(notice(page)).to_contain_text("The stop is on")
    run = api.reach(api.start(email(order)), "waiting", "stopped")
    assert world.actions(order) == []

    press(page.locator(".switch", has_text="email_customer"), "Lift")
    api.finish(run)
    assert world.actions(order) == ["email"]


def test_closing_a_breaker_lets_its_runs_try_again(visit, api, world, order):
    world.plan(order, "track", Reply(503))
    run = api.start(call("track_parcel", order_id=order), who="rival")
    api.reach(run, "waiting", "breaker")
    page = visit("rival", "/console/overview")
    expect(page.locator("#breakers")).to_contain_text("Failures in a row: 1 · Runs held: 1")
    press(page, "Close it now")
    api.reach(run, "completed")
    assert world.actions(order) == ["track", "track"]
    assert [each["principal"] for each in api.items("rival", "/v1/audit/records", type="breaker.closed")] == ["rival"]


def test_a_rollback_shows_beforehand_what_it_will_undo_and_then_does_just_that(visit, api, world, order):
    run = api.start(email(order), call("ask_billing", task=script(refund(order))))
    [child] = eventually(lambda: api.read(run)["children"])
    api.pending({"id": child})
    page = visit("ops", f"/console/runs/{run['id']}")
    expect(page.locator("#structure")).to_contain_text("billing")
    follow(page, "Roll back")
    expect(page.locator("#kept")).to_be_visible()
    api.approve({"id": child})
    api.finish(run)
    press(page, "Yes, roll it back")
    expect(notice(page)).to_contain_text("effects have changed since you looked")

    expect(page.locator("#undone .meta")).to_have_text(["refund_order undone by cancel_refund"])
    expect(page.locator("#kept .meta")).to_have_text(["email_customer"])
    assert world.received(order, "cancel_refund") == []
    press(page, "Yes, roll it back")
    expect(page.locator("#reason")).to_contain_text("An effect has no undo")
    [paid], [undone] = world.received(order, "refund"), world.received(order, "cancel_refund")
    assert undone.arguments["refund_id"] == paid.id


def test_a_replay_is_live_and_sets_what_happened_against_what_the_model_claims(visit, api, world, order):
    world.plan(order, "get_order", Reply(body=b'{"total": 5}', hold=True), Reply(body=b'{"total": 5}'))
    run = api.start(call("get_order", order_id=order), refund(order), turn("I have refunded it."))
    page = visit("shop", f"/console/runs/{run['id']}")
    expect(page.locator("#round-1 .pill")).to_have_text("Running")
    world.release(order)

    expect(page.locator("#outcome .claim")).to_contain_text("I have refunded it.")
    expect(page.locator("#outcome .effects li > *")).to_have_text(["refund_order", "forbidden by a rule", "Not done"])
    expect(page.get_by_role("link", name="First trouble")).to_have_attribute("href", "#round-2")
    expect(page.locator("#round-2")).to_contain_text("more than was paid")
    expect(page.locator(".waterfall rect.model")).to_have_count(3)
    assert refunded(world, order) == []

    follow(page, "Make a test case")
    with page.expect_download() as download:
        follow(page, "Download")
    [case] = YAML(typ="safe").load(download.value.path())
    assert (case["agent"], case["results"]) == ("support", {"get_order": {"total": 5}})


def test_a_candidate_is_promoted_and_withdrawn(visit, api):
    page = visit("rival", "/console/policy")
    for action, status, version in (("Promote", "Promoted", "terse"), ("Withdraw", "Withdrawn", "base")):
        press(page, action)
        press(page, "Yes, go ahead")
        expect(page.locator("#canary-billing .pill")).to_have_text(status)
        assert api.run("Hello.", agent="billing", who="rival")["version"] == version


def test_the_record_is_searched(visit, api, order):
    run = api.start(refund(order))
    api.reject(run, "chen")
    page = visit("auditor", "/console/audit")
    expect(page.locator("#chain")).to_contain_text("Its ends are genuine")
    page.get_by_label("Run or trace id").fill("nonsense")
    press(page, "Search")
    expect(page.get_by_role("alert")).to_contain_text("cannot be made")
    page.get_by_label("Run or trace id").fill(run["trace_id"])
    page.get_by_label("Person").fill("chen")
    page.get_by_label("From (UTC)").fill("2020-01-01")
    press(page, "Search")
    expect(page.locator("#records b")).to_have_text(["Rejected"])
