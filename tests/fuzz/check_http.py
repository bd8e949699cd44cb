"""No request makes the server fail. Requests name real runs, approvals and calls, so that they get past the lookup."""

import json
import os
import secrets
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from checkrein.api.endpoints import ENDPOINTS
from deploy.local import Platform
from deploy.local.cache import installed
from deploy.local.processes import run
from tests.e2e.api import Api, body, eventually
from tests.e2e.decisions import new_secret, signed
from tests.fuzz.mutations import NUMBERS, SEED, TEXTS
from tests.world import HANG_UP, call, script

SCHEMATHESIS = "schemathesis==4.32.5"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# A request that waits only takes longer.
SETTINGS = """
[parameters]
"query.wait" = 0
"""
AUTHORIZATION = {"Authorization": "Bearer token-of-anyone"}
DESK_SECRET = new_secret()

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module", params=["sqlite", "postgres", "split"])
def platform(request, world, tmp_path_factory):
    database = request.param != "sqlite" and request.getfixturevalue("postgres").create_database(f"on_{request.param}")
    kafka = request.param == "split" and request.getfixturevalue("kafka").bootstrap
    config, variables = Path(__file__).with_name("checkrein.yaml"), {"WORLD_URL": world.url, "DESK_SECRET": DESK_SECRET}
    with Platform(config, tmp_path_factory.mktemp("server"), variables, kafka, database) as platform:
        yield platform


@pytest.fixture
def api(platform):
    """Afterwards the server is still ready, and has logged no traceback."""
    logged = {service: len(platform.log(service)) for service in platform.processes}
    with Api(platform.url, "") as api:
        api.headers.update(AUTHORIZATION)
        yield api
        body(api.get("/readyz"))
        for stop in body(api.get("/v1/stops"))["items"]:
            body(api.delete(f"/v1/stops/{stop['target']}"))
    for service, length in logged.items():
        assert "Traceback" not in platform.log(service)[length:]


class Things:
    """Makes what a request can act on."""

    def __init__(self, api, world):
        self._api, self._world = api, world

    def id_for(self, path):
        if path.endswith("/answer"):
            return self._run(call("ask_requester", question="Which?"), by="anyone")
        if path.endswith("/events"):  # It has ended, and so its stream does too.
            return self._run("Done.")
        order = secrets.token_hex(6)
        if path.endswith("/resume"):
            return self._run(call("email", order_id=order), agent="brief")
        match path.split("/")[2]:
            case "runs":
                return self._run(call("pay", order_id=order))
            case "approvals":
                return self.approval()["id"]
            case "calls":
                self._world.plan(order, "email", HANG_UP)
                run_id = self._run(call("email", order_id=order))
                return next(each["id"] for each in self._items("/v1/calls?limit=1000") if each["run_id"] == run_id)
            case "canaries":
                return "support"
        return "agent:idle"

    def approval(self):
        run_id = self._run(call("pay", order_id=secrets.token_hex(6)))
        return eventually(lambda: self._items(f"/v1/approvals?run_id={run_id}"))[0]

    def _run(self, turn, by="shop", agent="support"):
        task, token = {"agent": agent, "input": script(turn)}, {"Authorization": f"Bearer token-of-{by}"}
        return body(self._api.post("/v1/runs?wait=30", json=task, headers=token), 202)["id"]

    def _items(self, path):
        return body(self._api.get(path))["items"]


@pytest.fixture
def things(api, world):
    return Things(api, world)


def test_an_odd_value_in_any_one_field_of_a_good_request_is_taken_or_refused(api, things):
    """Schemathesis seldom makes a request that is right in all but one field, and those go deepest."""
    description, failures = body(api.get("/openapi.json")), {}
    taken = Counter()
    odd = [*(text for text in TEXTS if len(text) != 1 or not text.isascii() or text == "\0"), *NUMBERS, {"\0": "\0"}]

    def note(what, response):
        taken[what[:2]] += response.is_success
        if response.status_code >= 500:
            failures.setdefault(what[:-1], f"{what!a:.200}: {response.status_code}")

    for endpoint in (each for each in ENDPOINTS if each.roles):
        method, where = endpoint.method, endpoint.path
        for parameter in description["paths"][where][method.lower()]["parameters"]:
            if (name := parameter["name"]) == "wait" or parameter["in"] == "path":
                continue
            path = where.format(id="{id}" in where and things.id_for(where))
            for value in odd:
                raw = str(value).encode(errors="surrogatepass")
                if parameter["in"] == "query":
                    sent = {"url": f"{path}?{name}={''.join(f'%{byte:02x}' for byte in raw)}"}
                else:
                    sent = {"url": path, "headers": {name: raw.translate(None, b"\0\r\n").strip()}}
                note((method, where, name, value), api.request(method, json=good_body(endpoint), **sent))
        for name in endpoint.body.model_fields if endpoint.body else ():
            response = None
            for value in odd:
                if response is None or response.is_success:  # It may have used its thing up.
                    approval = things.approval() if "approvals" in where else {}
                    id = approval.get("id") or ("{id}" in where and things.id_for(where))
                fields = good_body(endpoint, approval.get("digest")) | {name: shaped(name, value)}
                response = api.request(method, where.format(id=id), content=json.dumps(fields))
                note((method, where, name, value), response)
    for name in ("approver", "comment", "approval_id"):
        for value in odd:
            fields = {"approval": things.approval(), "approver": "anyone", name: value}
            note(("POST", "/v1/decisions", name, value), signed(DESK_SECRET, **fields).post(api))

    assert list(failures.values()) == []
    assert [endpoint for endpoint, count in taken.items() if not count] == []


def good_body(endpoint, digest=None):
    known = {"agent": "support", "input": script("Done."), "text": "That.", "tool": "email", "action": "resume"}
    known |= {"decision": "approve", "digest": digest, "outcome": "done", "value": "A1", "values": ["nobody-at-all"]}
    return endpoint.body and {name: value for name, value in known.items() if name in endpoint.body.model_fields}


def shaped(name, value):
    """The value where such a field has room for it."""
    inner = {"context": "order_id", "arguments": "order_id", "limits": "time"}.get(name)
    return {inner: value} if inner else [f"nobody{value}"] if name == "values" else value


def test_schemathesis_finds_no_failure_and_no_answer_that_is_not_as_described(api, things, platform, tmp_path):
    description = body(api.get("/openapi.json"))
    for path, methods in description["paths"].items():
        for parameter in (each for operation in methods.values() for each in operation["parameters"]):
            if parameter["in"] == "path":
                parameter["schema"] = {"anyOf": [{"const": things.id_for(path)}, parameter["schema"]]}
    for request in ("NewRun", "NewCall"):
        description["components"]["schemas"][request]["properties"]["agent"] = {"const": "support"}
    (tmp_path / "openapi.json").write_text(json.dumps(description))
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    options = f"--seed {SEED} --checks {CHECKS} --max-examples 25 --phases coverage,fuzzing --max-redirects 0"
    options += " --generation-database none --no-shrink --request-timeout 60 --warnings off"
    command = [schemathesis(), "run", "openapi.json", "--url", platform.url, *options.split()]

    header = ["--header", f"Authorization: {AUTHORIZATION['Authorization']}"]
    finished = subprocess.run([*command, *header], cwd=tmp_path, env={"PATH": os.defpath})

    assert finished.returncode == 0


def schemathesis():
    """In an environment of its own, since it needs an older jsonschema-rs than Checkrein does."""

    def install(folder):
        run([sys.executable, "-m", "venv", folder])
        run([folder / "bin/python", "-m", "pip", "install", SCHEMATHESIS])

    return installed("schemathesis", f"{SCHEMATHESIS} {sys.version}", install) / "bin/schemathesis"
