"""The email tool, counted at a real SMTP server."""

import pytest

from checkrein.errors import InvalidInputError
from deploy.local import Platform, free_port
from tests.e2e.api import Api, body, codes, effects, eventually
from tests.world import call

MAIL = {"to": "ann@example.com", "subject": "Grüße", "text": "One\n.\nBcc: eve@example.net\n"}


async def test_a_mail_arrives_as_written_however_the_session_ends(tool, mailbox):
    await tool(email=mailbox.settings()).result(**MAIL | {"to": "auditor@Example.org"})
    [(recipients, message)] = mailbox.mail
    assert (recipients, message["Subject"], message["Bcc"]) == (["auditor@Example.org"], "Grüße", None)
    assert message.get_content().splitlines() == MAIL["text"].splitlines()


def test_other_recipients_and_hidden_headers_are_refused(tool, mailbox):
    email = tool(email=mailbox.settings())
    recipients = [
        *("eve@example.net", "eve@example.org", "eve@sub.example.com", "eve@example.com.example.net", ""),
        *("ann@example.com, eve@example.net", "ann@example.com\n", "ann@example.com\r\nBcc: eve@example.net"),
        *("eve%example.net@example.com", '"eve@example.net"@example.com', "ann@example.com <eve@example.net>"),
    ]
    subjects = ["Hi\r\nBcc: eve@example.net", "Hi\u2028Bcc: eve", "=?utf-8?q?Hi=0D=0ABcc:_eve@example.net?="]
    for name, value in [*(("to", each) for each in recipients), *(("subject", each) for each in subjects)]:
        with pytest.raises(InvalidInputError, match=f"^{name} "):
            email.check(MAIL | {name: value})


@pytest.mark.parametrize(
    ("change", "kind", "taken"),
    [
        ({"to": "busy@example.com"}, "retry", 0),
        ({"subject": "refuse"}, "failed", 0),
        ({"seconds": -1}, "retry", 0),
        ({"subject": "hang up"}, "unknown", 1),
        ({"subject": "stay silent", "seconds": 4}, "unknown", 1),
    ],
)
async def test_only_a_mail_that_was_provably_not_taken_counts_as_not_sent(tool, mailbox, change, kind, taken):
    outcome = await tool(email=mailbox.settings()).call(**MAIL | change)
    assert (outcome.kind, len(mailbox.mail)) == (kind, taken)
    assert "the-password" not in outcome.text


async def test_a_server_that_is_down_or_offers_no_tls_gets_nothing_and_is_not_named(tool, mailbox):
    for change in ({"port": free_port()}, {"tls": "starttls", "username": "agent", "password": "the-password"}):
        outcome = await tool(email=mailbox.settings(**change)).call(**MAIL)
        assert (outcome.kind, "127.0.0.1" in outcome.text) == ("retry", False)
    assert mailbox.mail == mailbox.logins == []


def test_the_server_receives_exactly_one_mail_across_a_kill(write_config, mailbox, world, key, tmp_path):
    roles = {"shop": "requester", "maria": "approver", "ops": "operator", "auditor": "auditor"}
    config = write_config(
        models={"default": {"base_url": f"{world.url}/llm", "model": "scripted"}},
        principals={name: {"token": f"token-of-{name}", "roles": [role]} for name, role in roles.items()},
        tools={"mail": {"email": mailbox.settings()}},
        agents={"support": {"instructions": "Write.", "tools": ["mail"]}},
    )
    mail = call("mail", **MAIL | {"subject": "stay silent"})
    with Platform(config, tmp_path, {"PYTHONPROFILEIMPORTTIME": "1"}) as platform, Api(platform.url, key) as api:
        run = api.start(call("mail", **MAIL | {"to": "eve@example.net"}), mail, mail)
        api.approve(run)
        eventually(lambda: mailbox.mail)
        platform.kill("all")
        platform.start("all")
        body(api.resolve(api.unknown(run), "done"))
        assert ("mail", "done") in effects(api.reach(run, "completed"))
        assert codes(world.told(key)) == ["invalid_arguments", "ok", "already_done"]
        assert (len(mailbox.mail), len(api.approvals(run))) == (1, 1)
        assert "127.0.0.1" not in str(api.timeline(run))
        assert "aiosmtplib" in platform.log("all")
        assert "sqlglot" not in platform.log("all")
