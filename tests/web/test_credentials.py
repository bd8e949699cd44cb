import asyncio
import socket
from base64 import b64encode

import pytest

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError
from checkrein_executor.sandbox.site import Site

OAUTH = {"token_url": "${API_URL}/token", "client_id": "shop", "client_secret": "client-secret", "scope": "a b"}


def tool(effect="write", **credentials):
    return {"http": {"method": "POST", "url": "${API_URL}/pay", **credentials}, "effect": effect}


def authorizations(requests):
    return [each.headers.get("Authorization") for each in requests]


async def test_a_password_from_a_file_is_sent_and_struck_out_of_the_answer(project, service):
    (project.folder / "password").write_text('open "sesame"\n')
    encoded = b64encode(b'ali:open "sesame"').decode()
    project.define(it=tool(basic={"username": "ali", "password": "${file:password}"}))
    service.plans["/pay"] = [(403, {"got": encoded, "password": 'open "sesame"'})]
    outcome = await project.call()
    assert authorizations(service.seen) == [f"Basic {encoded}"]
    assert outcome.text == 'The service answered 403. {"got": "***", "password": "***"}'
    assert project.folder / "password" in Site(load_config(project.config)).private


@pytest.mark.parametrize(
    ("credentials", "said"),
    [
        ({"headers": {"X-Key": "${file:absent}"}}, r"cannot read \$\{file:absent\}: No such file"),
        ({"headers": {"authorization": "x"}, "oauth": OAUTH}, "Keep one"),
        ({"oauth": OAUTH | {"scopes": "a"}}, 'Did you mean "scope"'),
        ({"oauth": OAUTH | {"client_secret": "${file:absent:-}"}}, "client_secret: .* at least 1"),
    ],
)
def test_a_mistake_in_credentials_is_named(project, credentials, said):
    with pytest.raises(ConfigError, match=said):
        project.define(it=tool(**credentials))


async def test_tools_share_a_token_and_renew_it_before_it_expires(project, service):
    project.define(a=tool(oauth=OAUTH), b=tool(oauth=OAUTH))
    await asyncio.gather(*(project.call(name) for name in "abab"))
    project.now += 3550
    await project.call("a")
    assert authorizations(service.seen) == ["Bearer access-token-1"] * 4 + ["Bearer access-token-2"]
    assert authorizations(service.token_requests) == [f"Basic {b64encode(b'shop:client-secret').decode()}"] * 2
    assert service.token_requests[0].body == b"grant_type=client_credentials&scope=a+b"


async def test_the_client_can_be_named_in_the_body(project, service):
    project.define(it=tool(oauth=OAUTH | {"send_in": "body"}))
    await project.call()
    assert authorizations(service.token_requests) == [None]
    assert service.token_requests[0].body.endswith(b"&client_id=shop&client_secret=client-secret")


@pytest.mark.parametrize(("effect", "kind"), [("read", "retry"), ("idempotent", "retry"), ("write", "failed")])
async def test_a_401_renews_the_token_but_never_repeats_a_write(project, service, effect, kind):
    project.define(it=tool(effect, oauth=OAUTH))
    service.plans["/pay"] = [(401, "access-token-1 is revoked")]
    outcome = await project.call()
    assert (outcome.kind, outcome.text, len(service.seen)) == (kind, 'The service answered 401. "*** is revoked"', 1)
    await project.call()
    assert authorizations(service.seen)[1] == "Bearer access-token-2"


@pytest.mark.parametrize(
    ("status", "answer", "kind"),
    [
        (503, "client-secret", "retry"),
        (401, {"error": "invalid_client", "error_description": "client-secret"}, "failed"),
        (400, {"error": "client-secret"}, "failed"),
        (200, {"access_token": "two\nlines"}, "failed"),
    ],
)
async def test_without_a_token_the_call_never_leaves(project, service, status, answer, kind):
    project.define(it=tool(oauth=OAUTH))
    service.plans["/token"] = [(status, answer)]
    outcome = await project.call()
    assert (outcome.kind, outcome.code, service.seen) == (kind, "no_token", [])
    assert "client-secret" not in repr(outcome)


async def test_a_token_service_that_is_down_is_tried_again(project, service):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        project.define(it=tool(oauth=OAUTH | {"token_url": f"http://127.0.0.1:{unheard.getsockname()[1]}"}))
        outcome = await project.call()
    assert (outcome.kind, outcome.code, service.seen) == ("retry", "no_token", [])
