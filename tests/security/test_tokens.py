"""Tokens are checked against the real provider's keys. Those that it would never make are signed here with its key."""

import asyncio
import json
import time
from types import SimpleNamespace

import jwt
import pytest

from checkrein.api.identity.oidc import Provider
from checkrein.api.identity.provider_keys import MAX_AGE_SECONDS, PAUSE_SECONDS
from checkrein.api.routes import Caller
from checkrein.config.schema import Oidc
from checkrein.errors import Refusal, UnavailableError
from checkrein.protocols.outbound import Outbound
from deploy.local.oidc import new_key
from tests.world import Reply

AUDIENCE = "urn:checkrein"
ROLES = {"staff": ["requester"], "treasury": ["approver", "finance"]}


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
async def checker(provider, clock):
    """Make what checks tokens, with these settings under `oidc`."""
    outbound = Outbound()

    def make(**settings):
        oidc = Oidc(**{"issuer": provider.issuer, "audience": AUDIENCE, "roles": ROLES} | settings)
        return Provider(oidc, outbound, lambda: clock.now)

    yield make
    await outbound.close()


@pytest.fixture
def sign(provider):
    """A claim or header that is given as None is left out."""
    current = jwt.PyJWK(provider.keys[0])

    def token(headers=None, key=None, algorithm="RS256", **changes):
        claims = {"iss": provider.issuer, "aud": AUDIENCE, "exp": time.time() + 600, "sub": "omar"} | changes
        claims, headers = (
            {name: value for name, value in part.items() if value is not None}
            for part in (claims, {"kid": provider.keys[0]["kid"]} | (headers or {}))
        )
        key = current if key is None else key
        return jwt.api_jws.encode(json.dumps(claims).encode(), key, algorithm, headers)

    return token


def fetches(provider):
    return provider.process.log.read_text().count("GET /jwks")


async def refusal(checker, token):
    with pytest.raises(Refusal) as caught:
        await checker.identify(token)
    assert caught.value.status == 401
    return caught.value.detail


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"iss": "urn:another"}, "issuer"),
        ({"iss": None}, "issuer"),
        ({"aud": "urn:payroll"}, "audience"),
        ({"aud": None}, "no aud claim"),
        ({"exp": 1}, "expired"),
        ({"exp": None}, "no exp claim"),
        ({"exp": "soon"}, "well-formed"),
        ({"exp": float("inf")}, "well-formed"),
        ({"exp": []}, "well-formed"),
        ({"nbf": 2**33}, "not valid yet"),
        ({"algorithm": "none", "key": ""}, "asymmetric"),
        ({"algorithm": "HS256", "key": jwt.Key.load("s" * 32, "HS256")}, "asymmetric"),
        ({"sub": None}, "printable"),
        ({"sub": " "}, "printable"),
        ({"sub": "o" * 201}, "printable"),
        ({"sub": "omar\x1b[2J"}, "printable"),
        ({"sub": "om\u200bar"}, "printable"),
        ({"sub": "omar\ud800"}, "printable"),
    ],
)
async def test_a_faulty_token_is_refused_with_its_cause(checker, sign, changes, cause):
    assert cause in await refusal(checker(), sign(**changes))


@pytest.mark.parametrize("token", ["..", "a.b.c", "é.é.é", "W10.W10.", "eyJhbGciOltdfQ.e30."])
async def test_text_that_is_no_token_is_refused_without_asking_the_provider(checker, provider, token):
    before = fetches(provider)
    await refusal(checker(), token)
    assert fetches(provider) == before


async def test_clocks_may_differ_by_a_little(checker, sign):
    assert (await checker().identify(sign(iat=time.time() + 10))).name == "omar"
    assert "expired" in await refusal(checker(), sign(exp=time.time() - 60))


async def test_a_token_cannot_bring_its_own_key_or_the_address_of_one(checker, sign, world, order):
    own, address = new_key(), f"{world.url}/api/keys/{order}"
    hints = {"jku": address, "x5u": address, "jwk": {name: own[name] for name in ("kty", "n", "e")}}

    assert "signature" in await refusal(checker(), sign(hints, jwt.PyJWK(own)))
    assert "does not publish" in await refusal(checker(), sign(hints | {"kid": address}, jwt.PyJWK(own)))
    assert "issuer" in await refusal(checker(), sign(iss=address))
    assert world.received(order) == []


async def test_a_token_need_not_name_the_only_key(checker, sign):
    assert await checker().identify(sign({"kid": None})) == Caller("omar", "default", frozenset(), signed_in=True)


@pytest.mark.parametrize(
    ("claim", "claims", "roles"),
    [
        ("roles", {"roles": ["treasury", "operator", 7, {}]}, {"approver", "finance"}),
        ("scope", {"scope": "openid staff"}, {"requester"}),
        ("scope", {"scope": "staffing"}, set()),
        ("realm_access.roles", {"realm_access": {"roles": ["staff"]}}, {"requester"}),
        ("realm_access.roles", {"realm_access": "staff"}, set()),
        ("https://example.com/roles", {"https://example.com/roles": ["staff"]}, {"requester"}),
        ("roles", {"roles": {"staff": False}}, set()),
    ],
)
async def test_only_listed_values_grant_roles(checker, sign, claim, claims, roles):
    assert (await checker(claims={"roles": claim}).identify(sign(**claims))).roles == roles


@pytest.mark.parametrize("tenant", [None, "", "a/b", "acme\n", "t" * 65, ["acme"]])
async def test_a_tenant_claim_that_is_missing_or_no_name_refuses_the_token(checker, sign, tenant):
    assert "org claim" in await refusal(checker(claims={"tenant": "org"}), sign(org=tenant))


async def test_an_email_address_is_a_name_unless_it_is_unverified(checker, sign):
    by_email, email = checker(claims={"name": "email"}), "omar@example.com"

    for verified in (True, None):
        assert (await by_email.identify(sign(email=email, email_verified=verified))).name == email
    for verified in (False, "false"):
        assert "not verified" in await refusal(by_email, sign(email=email, email_verified=verified))


async def test_a_new_key_works_at_once_and_a_withdrawn_one_stops_working(checker, provider, clock):
    busy, quiet, old = checker(), checker(), provider.sign_in("omar", AUDIENCE)
    assert await busy.identify(old) == await quiet.identify(old)

    provider.keys = [new_key()]
    await asyncio.to_thread(provider.start)

    assert (await busy.identify(provider.sign_in("maria", AUDIENCE))).name == "maria"
    assert "does not publish" in await refusal(busy, old)
    clock.now += MAX_AGE_SECONDS
    assert "does not publish" in await refusal(quiet, old)


async def test_keys_are_fetched_once_for_many_tokens_and_seldom_for_unknown_keys(checker, sign, provider, clock):
    checking, before = checker(), fetches(provider)

    await asyncio.gather(*(checking.identify(sign()) for _ in range(20)))
    assert fetches(provider) == before + 1
    for expected in (2, 3):
        await asyncio.gather(*(refusal(checking, sign({"kid": f"unknown-{n}"})) for n in range(20)))
        assert fetches(provider) == before + expected
        clock.now += PAUSE_SECONDS


async def test_keys_outlast_an_outage_only_until_they_are_old(checker, sign, provider, clock, world, order):
    published = json.dumps({"keys": [{name: provider.keys[0][name] for name in ("kid", "kty", "n", "e")}]}).encode()
    world.plan(order, "keys", Reply(body=published), Reply(500), Reply(500), Reply(body=published))
    checking = checker(jwks_url=f"{world.url}/api/keys/{order}")
    omar = await checking.identify(sign())

    with pytest.raises(UnavailableError, match="answered 500"):
        await checking.identify(sign({"kid": "unknown"}))
    assert await checking.identify(sign()) == omar
    clock.now += MAX_AGE_SECONDS
    for _ in range(3):
        with pytest.raises(UnavailableError, match="answered 500"):
            await checking.identify(sign())
    clock.now += PAUSE_SECONDS
    assert await checking.identify(sign()) == omar
    assert len(world.received(order)) == 4


@pytest.mark.parametrize("answer", [b"<html>", b"[]", b'{"keys": []}', b'{"keys": [{"kty": "RSA"}, {"kty": "oct"}]}'])
async def test_an_answer_that_holds_no_keys_is_an_outage(checker, sign, world, order, answer):
    world.plan(order, "keys", Reply(body=answer))

    with pytest.raises(UnavailableError, match="key set"):
        await checker(jwks_url=f"{world.url}/api/keys/{order}").identify(sign())


async def test_discovered_keys_on_another_origin_are_not_fetched(checker, sign, provider, world):
    issuer, before = f"{world.url}/api", fetches(provider)
    document = json.dumps({"issuer": issuer, "jwks_uri": f"{provider.issuer}/jwks"}).encode()
    world.plan("openid-configuration", ".well-known", Reply(body=document))

    with pytest.raises(UnavailableError, match=r"another origin.*oidc\.jwks_url"):
        await checker(issuer=issuer).identify(sign(iss=issuer))
    assert fetches(provider) == before
    assert await checker(issuer=issuer, jwks_url=f"{provider.issuer}/jwks").identify(sign(iss=issuer))


async def test_a_provider_that_goes_by_another_name_is_not_trusted(checker, sign, provider):
    with pytest.raises(UnavailableError, match="calls itself"):
        await checker(issuer=f"{provider.issuer}/").identify(sign(iss=f"{provider.issuer}/"))


@pytest.mark.parametrize("setting", ["issuer", "jwks_url"])
async def test_plain_http_is_refused_beyond_loopback(checker, setting):
    with pytest.raises(ValueError, match="over plain http"):
        checker(**{setting: "http://login.invalid"})
