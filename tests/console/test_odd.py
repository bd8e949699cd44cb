"""Addresses and forms that no page would make, and runs whose data is gone."""

import html
import re

from checkrein import Client
from checkrein_gateway.console.app import OPEN_PAGES, PAGES
from tests.console.stage import refund
from tests.console.test_signing_in import proof, session
from tests.e2e.api import eventually

ODD = ["%00", "%2e%2e", "%ff%0d", "%3F%23%25", "%E2%80%AE%C2%B2", "9" * 5000]
ASKED = "after calls runs letters q status agent skip range id principal tool verdict since until next state code iss"
SENT = "decision digest comment draft step agent input context text question outcome result target name version token"


def test_odd_ids_queries_and_forms_are_refused_in_words(platform, api, order):
    run, approval = api.run("Hello."), api.pending(api.start(refund(order)))
    ids, failed = {"runs": run["id"], "approvals": approval["id"]}, []
    with session(platform.url, "dana") as http:
        for method, path in map(str.split, PAGES | OPEN_PAGES):
            real = path.format(number=1, id=ids.get([*path.split("/"), ""][2], "absent"))
            for odd in ODD if "sign-out" not in path else ():
                query = "&".join(f"{name}={odd[:50]}" for name in ASKED.split())
                form = "&".join([f"proof={proof(http)}", *(f"{name}={odd}" for name in SENT.split())])
                for address in {re.sub(r"\{.*?\}", odd, path), f"{real}?{query}"}:
                    page = http.request(method, address, content=form if method == "POST" else None)
                    if page.status_code >= 500 or "content-security-policy" not in page.headers:
                        failed.append((method, path, address[:50], page.status_code))
    assert failed == []
    api.decide(approval, "reject")


def test_a_form_that_comes_back_with_a_complaint_holds_what_was_typed(platform, api, order):
    typed, approval = "<b>退款\u3000A1\tnow", api.pending(api.start(refund(order)))
    edit = {"digest": approval["digest"], "step": "review", "field-0": typed, "field-1": "x"}
    forms = {"runs/new": {"input": typed, "context": "{"}, f"approvals/{approval['id']}/edit": edit}
    with session(platform.url, "dana") as http:
        for address, form in forms.items():
            page = http.post(f"/console/{address}", data=form | {"proof": proof(http)})
            assert (page.status_code, html.escape(typed) in page.text) == (422, True)
    api.decide(approval, "reject")


def test_an_erased_run_has_no_page(platform, api, order):
    run = api.start(refund(order))
    approval = api.pending(run)
    api.approve(run)
    api.finish(run)
    with Client(platform.url, "token-of-ops") as ops, session(platform.url, "dana") as http:
        ops.erase(order)
        address = f"/console/runs/{run['id']}"
        eventually(lambda: http.get(address).status_code == 404)
        for page in (f"{address}/rounds/1", f"{address}/case", f"/console/approvals/{approval['id']}"):
            assert "erased" in http.get(page).text
        eventually(lambda: order not in http.get(f"/console/audit?id={run['id']}").raise_for_status().text)
