"""Sessions, cookies, forms from elsewhere, and who may see which page."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect
from starlette.requests import Request

from checkrein_gateway.console.app import PAGES
from checkrein_gateway.console.session import Session
from tests.console import stage
from tests.console.stage import card, follow, notice, press, refund, refunded
from tests.e2e.api import Api, eventually
from tests.e2e.topics import Topics
from tests.world import HANG_UP, call


@contextmanager
def session(url, who):
    with httpx.Client(base_url=url, trust_env=False) as http:
        if who:
            assert http.post("/console/sign-in", data={"token": f"token-of-{who}"}).status_code == 303
        yield http


def proof(http):
    """What the forms of this session's pages carry."""
    cookie = http.build_request("GET", "/").headers["cookie"].encode()
    return Session(Request({"type": "http", "headers": [(b"cookie", cookie)]}), None).proof()


def sign_in_at_provider(page, person):
    follow(page, "Sign in with your company account")
    page.fill("[name=login]", person)
    page.fill("[name=password]", "any")
    press(page, "Sign-in")
    press(page, "Continue")
    page.wait_for_selector(".brand")


def test_a_token_signs_in_and_out(visit):
    page = visit(None)
    page.get_by_label("Token").fill("token-of-nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That token was not accepted")
    page.get_by_label("Token").fill(" token-of-maria ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Inbox")
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], page.evaluate("document.cookie")) == (True, "Lax", "")

    press(page, "maria")
    press(page, "Sign out")
    expect(notice(page)).to_contain_text("You are signed out")
    assert page.context.cookies() == []


def test_a_link_signs_in_and_leaves_no_token_in_the_address(visit):
    page = visit(None, "/console/sign-in#token=token-of-ops")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    assert "token" not in page.url


def test_the_provider_signs_in_and_leads_on_to_the_card(visit, api, world, order):
    run = api.start(refund(order))
    page = visit(None, f"/console/approvals/{api.pending(run)['id']}")
    sign_in_at_provider(page, "lena")
    press(page, "Approve")
    expect(notice(page)).to_contain_text("Approved")
    api.finish(run)
    assert refunded(world, order) == [20]
    assert api.approvals(run)[0]["votes"][0]["approver"] == "lena"
    assert "checkrein-session-2" in [cookie["name"] for cookie in page.context.cookies()]

    def let_token_expire():
        page.context.add_cookies([{"name": "checkrein-session", "value": "no.longer.good", "url": page.url}])
        page.context.clear_cookies(name="checkrein-session-2")

    press(page, "lena")
    let_token_expire()
    press(page, "简体中文")  # The form leads to the provider, which still knows her and does not ask again.
    expect(page.get_by_role("heading", level=1)).to_contain_text("待办")
    let_token_expire()
    later = api.pending(api.start(refund(f"{order}-later")))
    expect(card(page, later)).to_be_visible()
    api.decide(later, "reject")


def test_someone_without_a_role_is_told_so(visit):
    page = visit(None)
    sign_in_at_provider(page, "guest")
    expect(page.get_by_role("alert")).to_contain_text("have no role here")


def test_a_callback_that_this_browser_did_not_ask_for_is_refused(platform):
    with session(platform.url, None) as http:
        assert http.get("/console/callback?code=any&state=").status_code == 400
        asked = httpx.URL(http.get("/console/sign-in/oidc").headers["location"]).params
        assert asked["code_challenge_method"] == "S256"
        assert http.get("/console/callback?code=any&state=another").status_code == 400
        assert "invalid_grant" in http.get(f"/console/callback?code=any&state={asked['state']}").text
        assert "checkrein-session" not in http.cookies


def test_a_notification_links_to_the_card_through_sign_in(visit, api, world, order):
    run = api.start(refund(order), who="rival")
    [sent] = eventually(lambda: [each for each in world.received("chat") if order in each.arguments["text"]])
    assert sent.arguments["link"] in sent.arguments["text"]
    page = visit(None, sent.arguments["link"])
    page.get_by_label("Token").fill("token-of-rival")
    press(page, "Sign in")
    expect(page.get_by_role("article")).to_contain_text(f"Refund $20 for order {order}")
    expect(page.get_by_role("article")).to_contain_text("This waits for someone else")
    api.steer(run, "cancel", "rival")


@pytest.mark.parametrize("elsewhere", ["//shop.example", "https://shop.example", "/\\shop.example", "/v1/runs"])
def test_sign_in_leads_only_to_the_console(platform, elsewhere):
    with session(platform.url, None) as http:
        answer = http.post("/console/sign-in", data={"token": "token-of-maria", "next": elsewhere})
    assert answer.headers["location"] == "/"


def test_pages_forbid_frames_and_foreign_content_and_https_makes_cookies_secure(platform):
    with session(platform.url, None) as http:
        page = http.get("/")
        signed = http.post("/console/sign-in", data={"token": "token-of-ops"}, headers={"X-Forwarded-Proto": "https"})
    policy = page.headers["content-security-policy"]
    assert (page.status_code, page.headers["cache-control"]) == (200, "no-store")
    assert all(part in policy for part in ("default-src 'none'", "frame-ancestors 'none'", "form-action 'self'"))
    assert "unsafe" not in policy
    assert "Secure" in signed.headers["set-cookie"]


def test_a_form_from_elsewhere_does_nothing(platform, api, world, order):
    approval = api.pending(api.start(refund(order)))
    address, ballot = f"/console/approvals/{approval['id']}", {"decision": "approve", "digest": approval["digest"]}
    with session(platform.url, "maria") as maria, session(platform.url, "chen") as chen:
        own = ballot | {"proof": proof(maria)}
        for form, headers in [
            (ballot, {}),
            (ballot | {"proof": proof(chen)}, {}),
            (own, {"Sec-Fetch-Site": "same-site"}),
            (own, {"Origin": "https://shop.example"}),
        ]:
            assert maria.post(address, data=form, headers=headers).status_code == 403
        assert maria.post(f"/v1/approvals/{approval['id']}/decision", json=ballot).status_code == 401
        foreign = {"Sec-Fetch-Site": "cross-site"}
        assert maria.post("/console/sign-in", data={"token": "token-of-chen"}, headers=foreign).status_code == 403
        assert api.reread(approval)["votes"] == []
        assert maria.post(address, data=own, headers={"Origin": platform.url}).status_code == 303
    assert eventually(lambda: refunded(world, order)) == [20]


def test_roles_and_tenants_hold_on_every_page(platform, api, world, order):
    world.plan(order, "email", HANG_UP)
    done = api.run("Hello.")
    unknown = api.unknown(api.start(call("email_customer", order_id=order)))
    approval = api.pending(api.start(refund(order)))
    ids = {"approvals": approval["id"], "runs": done["id"], "calls": unknown["id"]}
    staff, readers = "ops auditor", "shop ops auditor"
    admitted = {
        "/console/approvals/{id}": "shop maria ops auditor",
        "/console/approvals/{id}/edit": "maria",
        "/console/runs": f"{readers} kiosk rival",
        "/console/runs/new": "shop kiosk rival",
        "/console/runs/{id}": readers,
        "/console/runs/{id}/rounds/{number}": readers,
        "/console/runs/{id}/case": readers,
        "/console/runs/{id}/rollback": "ops",
        "/console/attention": f"{staff} rival",
        "/console/dead-letters/{id}": "",
        "/console/overview": f"{staff} rival",
        "/console/policy": f"{staff} rival",
        "/console/audit": "auditor rival",
    } | dict.fromkeys(("/", "/console/"), "shop kiosk maria rival")
    assert {f"GET {path}" for path in admitted} == {each for each in PAGES if each.startswith("GET")}

    def address(path):
        kind = [*path.split("/"), ""][2]
        return path.format(number=1, id=ids.get(kind, "absent"))

    for who in ("shop", "kiosk", "maria", "ops", "auditor", "rival"):
        with session(platform.url, who) as http:
            for path, people in admitted.items():
                page = http.get(address(path))
                assert (page.status_code == 200) == (who in people.split()), (who, path, page.status_code)
                assert page.status_code < 500
                assert who not in ("kiosk", "rival") or order not in page.text, (who, path)
    for who in ("auditor", "rival"):
        with session(platform.url, who) as http:
            form = {"proof": proof(http), "decision": "approve", "digest": approval["digest"], "outcome": "done"}
            for path in ("/console/approvals/{id}", "/console/calls/{id}", "/console/runs/{id}/cancel"):
                refused = http.post(address(path), data=form)
                assert refused.status_code in (403, 404)
                assert "This form cannot be accepted" not in refused.text
    with session(platform.url, None) as http:
        for method, path in map(str.split, PAGES):
            assert 'name="token"' in http.request(method, address(path), follow_redirects=True).text
    assert (api.reread(approval)["votes"], world.actions(order).count("email")) == ([], 1)
    api.resolve(unknown, "done")
    api.decide(approval, "reject")


def test_two_gateways_share_a_session_on_kafka(visit, world, order, kafka, postgres, tmp_path):
    split = {"database_url": postgres.create_database("console"), "replicas": {"gateway": 2}}
    with stage.running(tmp_path, world, kafka=kafka.bootstrap, **split) as platform, Api(platform.url, order) as api:
        run, other = api.start(refund(order)), f"http://127.0.0.1:{platform.ports['gateway'][1]}"
        page = visit(None, url=other)
        sign_in_at_provider(page, "lena")
        page.goto(other)
        press(card(page, api.pending(run)), "Approve")
        api.finish(run)
        assert refunded(world, order) == [20]

        page = visit("dana", f"/console/runs?q={order}", url=other)
        page.locator(".cover").click()
        expect(page.locator("#rounds")).to_contain_text("Run completed")
        for name in ("Agents", "Audit", "Overview"):
            follow(page.get_by_role("navigation"), name)
            expect(page.get_by_role("navigation").locator("[aria-current]")).to_have_text(name)
        expect(page.locator("#wait")).to_contain_text("Requests decided: 1")

        with ThreadPoolExecutor() as thread:  # This one has Playwright's event loop.
            thread.submit(Topics(kafka.bootstrap).send, "checkrein.decisions", b"<b>not a decision").result()
        follow(page, "Attention")
        follow(page, "See the record")
        expect(page.locator("code.exact")).to_have_text("<b>not a decision")
        press(page, "Process it again")
        expect(notice(page)).to_contain_text("being processed again")

        platform.kill("planner")
        follow(page, "Overview")
        expect(page.locator("#page")).to_contain_text("A part of this page is missing")
        press(page, "Stop calls")
        press(page, "Stop now")
        expect(page.locator("#stops form.switch")).to_contain_text("Everything")
