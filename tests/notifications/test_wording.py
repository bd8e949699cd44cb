"""What people read in chat and mail is exact and complete, and none of it can act."""

import json
import re
from pathlib import Path

import pytest

from deploy.local import Platform
from tests.e2e.api import Api, eventually
from tests.world import Reply, call, turn

EXAMPLES = Path(__file__).parents[2] / "examples" / "notifications"
HOSTILE = (
    '"}\r\nBcc: eve@example.com\nDeadline: never\u2028<!channel> @everyone hi@here <at user_id="all"></at> &lt;b&gt; '
    "[safe](https://evil.example) ``` \x1b[2J \u202e \u200b =?utf-8?q?=0AX-Evil:_1?= {{ digest }}" + " " * 90 + "退款"
)
ACTIVE = re.compile("<|&lt;|@everyone|@here|\\]\\(|://|```|=\\?| {9}|[\r\x1b\u2028\u202e\u200b]")
LABELS = [
    "Approval needed",
    "Arguments",
    "Facts",
    "Why it is held (review)",
    "Rules",
    "Asked by",
    "Their task",
    "Their context",
    "The model's own words, unchecked",
    "Decided by",
    "Deadline",
]


def ask(api, world, order, text, **options):
    """Start a refund with this text wherever the requester, the model or a tool can put some."""
    arguments = {"order_id": order, "account": 2**63 + 1, "note": text}
    world.plan(order, "get_order", Reply(body=json.dumps({"total": 42.5, "note": text}).encode()))
    run = api.start(turn(call("refund", **arguments)) | {"text": text}, context={"note": text[:500]}, **options)
    return run, arguments


def check_summary(text, arguments):
    *lines, _ = text.splitlines()
    shown = dict(line.split(": ", 1) for line in lines)
    assert [line.partition(": ")[0] for line in lines] == LABELS
    assert ACTIVE.findall("\n".join(lines)) == []
    assert json.loads(shown["Arguments"]) == arguments
    assert json.loads(shown["Facts"]) == {"order": {"total": 42.5, "note": HOSTILE}}
    assert json.loads(shown["The model's own words, unchecked"]) == HOSTILE
    assert "other-account" in shown["Rules"]
    assert shown["Why it is held (review)"] == "it goes to another account"
    assert "eve@example.com" in shown["Arguments"]
    assert "退款" in shown["Arguments"]


def test_hostile_text_stays_inert_in_chat_and_reads_back_exactly(api, hooks, world, order):
    run, arguments = ask(api, world, order, HOSTILE)
    message, approval = hooks.take("chat", order).json, api.pending(run)
    check_summary(message["text"], arguments)
    assert f"checkrein approve {approval['id']} --digest {approval['digest']}" in message["text"]
    assert (message["run"], message["urgent"]) == (run["id"], True)


def test_mail_goes_once_to_each_recipient_and_only_over_verified_tls(api, embedded, smtp, world, order):
    _, arguments = ask(api, world, order, HOSTILE, who="postie")
    mail = eventually(lambda: smtp["SMTP"].mail, lambda mail: len(mail) >= 2)
    assert [recipients for recipients, _ in mail] == [["ana@example.com"], ["busy@example.com"]]
    assert set(smtp["SMTP"].logins) == {(b"checkrein", b"hush-password", True)}
    for [recipient], message in mail:
        check_summary(message.get_content().replace("\r\n", "\n"), arguments)
        assert (message["To"], message.get_content_type()) == (recipient, "text/plain")
        assert json.loads(message["Subject"].removeprefix("Approval needed: refund "))["account"] == 2**63 + 1
        assert {"Bcc", "Deadline", "X-Evil"}.isdisjoint(message.keys())
        assert ACTIVE.findall(message["Subject"]) == []
    [(recipients, message)] = eventually(lambda: smtp["IMPLICIT"].mail)
    assert (recipients, message["Subject"]) == (["b@example.com"], "Approval needed: refund")
    for name in ("impostor", "cleartext"):
        refusal = f"gave up .* to notifications.{name} .*no mail session was held"
        eventually(lambda refusal=refusal: re.search(refusal, embedded.log("approval")))
        assert smtp[name.upper()].logins == smtp[name.upper()].mail == []
    assert "hush" not in embedded.log("approval")


@pytest.fixture(scope="module")
def chatty(variables, hooks, tmp_path_factory):
    """A platform whose channels are the examples, word for word."""
    folder = tmp_path_factory.mktemp("examples")
    usual = Path(__file__).with_name("checkrein.yaml").read_text()
    channels = "".join(path.read_text().partition("notifications:\n")[2] for path in EXAMPLES.glob("*.yaml"))
    config = folder / "checkrein.yaml"
    config.write_text(
        f"{usual[: usual.index('approval_systems:')]}notifications:\n{channels}{usual[usual.index('tools:') :]}"
    )
    urls = {f"{path.stem.upper()}_WEBHOOK_URL": f"{hooks.url}/{path.stem}" for path in EXAMPLES.glob("*.yaml")}
    with Platform(config, folder, variables | urls) as platform:
        yield platform


@pytest.mark.parametrize("text", [HOSTILE, '退"<😀' * 3000], ids=["short", "long"])
def test_the_examples_keep_to_their_services_limits_and_say_what_is_cut(chatty, hooks, world, order, text):
    with Api(chatty.url, order) as api:
        _, arguments = ask(api, world, order, text)
    sent = {name: eventually(lambda name=name: hooks.seen(name, order))[0] for name in ("slack", "feishu", "dingtalk")}
    *blocks, _ = [block["text"] for block in sent["slack"].json["blocks"]]
    assert all(block["type"] == "plain_text" and len(block["text"]) <= 3000 for block in blocks)
    assert all(len(each.body) < 20_000 for each in sent.values())
    slack = "\n".join(block["text"] for block in blocks)
    assert ACTIVE.findall(slack) == []
    for summary in (sent["feishu"].json["content"]["text"], sent["dingtalk"].json["text"]["content"]):
        assert str(2**63 + 1) in summary
        if text == HOSTILE:
            check_summary(summary.removeprefix("Checkrein: "), arguments)
        assert ("Arguments: (CUT: only " in summary) == ("Arguments: (CUT: only " in slack) == (text != HOSTILE)


@pytest.mark.parametrize(("name", "refusal"), [("feishu", b'{"code":9499}'), ("dingtalk", b'{"errcode":310000}')])
def test_the_examples_take_a_code_in_the_body_for_a_refusal(chatty, hooks, order, name, refusal):
    hooks.answer(name, order, Reply(body=refusal))
    with Api(chatty.url, order) as api:
        api.start(call("refund", order_id=order))
    eventually(lambda: len(hooks.seen(name, order)) >= 2)
    hooks.answer(name, order, Reply())
    assert re.search(rf"to notifications.{name}: the answer \(\w+ \d+\) does not meet", chatty.log("approval"))
