"""The lists behind the pages, through the SDK."""

from contextlib import ExitStack

import pytest

from checkrein import Client
from tests.console.stage import refund


@pytest.fixture
def client(platform):
    with ExitStack() as clients:
        yield lambda who: clients.enter_context(Client(platform.url, f"token-of-{who}"))


def test_the_inbox_pages_by_deadline_past_what_waits_for_others(client, api, order):
    approvals = [api.pending(api.start(refund(f"{order}-{amount}", amount))) for amount in (1, 900, 2, 901)]
    ids = [each["id"] for each in approvals]

    def waiting_for(who):
        return [ids.index(each.id) for each in client(who).iter_inbox(limit=1) if each.id in ids]

    assert list(map(waiting_for, ("maria", "intern", "shop", "rival"))) == [[1, 3, 0, 2], [0, 2], [], []]
    for approval in approvals:
        api.decide(approval, "reject")
    assert waiting_for("maria") == []


def test_a_summary_keeps_every_digit_and_is_never_cut(api, order):
    long, overlong = (api.start(refund(order + more, customer_id=10**40 + 1)) for more in ("", "x" * 500))
    assert api.pending(long)["summary"] == f"Refund $20 for order {order} of customer {10**40 + 1}"
    assert api.pending(overlong)["summary"] is None
    for run in (long, overlong):
        api.steer(run, "cancel")


def test_a_search_takes_each_word_literally_and_pages(client, world, order):
    shop = client("shop")
    tasks = [world.learn(f"{order} {words}") for words in ("100% 退款 Straße", "1000 refunds", "a_b\0", "axb")]
    for task in tasks:
        shop.start("support", task)

    def found(words, who=shop, **more):
        return [tasks.index(run.task) for run in who.iter_runs(q=f"{words} {order}", limit=1, **more)]

    assert [found(""), found("100%"), found("a_b"), found("STRASSE 退款")] == [[3, 2, 1, 0], [0], [2], [0]]
    assert found("", client("kiosk")) == found("", client("rival")) == found("", requester="kiosk") == []
    assert found("refunds", client("ops"), requester="shop") == [1]
