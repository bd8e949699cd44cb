"""Tools loaded from a config as the executor loads them, and a service on loopback that keeps what it is sent."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from checkrein.config.loading import load_config
from checkrein.messages import Subject
from checkrein.protocols.outbound import Outbound
from checkrein_cli.main import main
from checkrein_executor.messages import Attempt
from checkrein_executor.tools.registry import register_tools

SUBJECT = Subject("run", "default", "shop", "support", "a" * 32)


@dataclass
class Seen:
    method: str
    target: str
    headers: object
    body: bytes


class Service:
    """It answers with what `plans` holds for the path, as (status, body), and otherwise with success."""

    def __init__(self):
        self.seen, self.token_requests, self.plans = [], [], defaultdict(list)

    async def answer(self, request):
        log = self.token_requests if request.path == "/token" else self.seen
        log.append(Seen(request.method, request.raw_path, request.headers, await request.read()))
        token = {"access_token": f"access-token-{len(log)}", "expires_in": 3600}
        planned = self.plans[request.path]
        status, body = planned.pop(0) if planned else (200, {} if log is self.seen else token)
        return web.json_response(body, status=status)


class Project:
    def __init__(self, folder, outbound):
        self.folder, self.config, self.now, self._outbound = folder, folder / "checkrein.yaml", time.time(), outbound

    def load(self, text):
        self.config.write_text(text)
        self.tools = register_tools(load_config(self.config), self._outbound, lambda: self.now)

    def define(self, **tools):
        self.load(json.dumps({"tools": tools}))

    def describe(self, operation, path="/things", method="post", version="3.1.0", schemas=None, **settings):
        """Make the tool `it` from a document with this one operation."""
        paths = {path: {method: {"operationId": "it", **operation}}}
        document = {"openapi": version, "paths": paths, "components": {"schemas": schemas or {}}}
        (self.folder / "api.json").write_text(json.dumps(document))
        self.define(it={"openapi": {"spec": "api.json", "operation": "it", "base_url": "${API_URL}"}, **settings})
        return self.tools["it"]

    async def call(self, tool="it", /, **arguments):
        self.tools[tool].check(arguments)
        attempt = Attempt(SUBJECT, {}, "run.1.0", 1, tool, arguments, self.now, self.now + 20, "model")
        [outcome] = [each async for each in self.tools[tool].run(attempt)]
        return outcome


@pytest.fixture
async def service(monkeypatch):
    service = Service()
    async with RawTestServer(service.answer, host="127.0.0.1") as server:
        service.url = f"http://127.0.0.1:{server.port}"
        monkeypatch.setenv("API_URL", service.url)
        yield service


@pytest.fixture
async def project(service, tmp_path):
    outbound = Outbound()
    yield Project(tmp_path, outbound)
    await outbound.close()


@pytest.fixture
def import_openapi(capsys):
    def run(*arguments):
        code = main(["import", "openapi", *map(str, arguments)])
        return code, *capsys.readouterr()

    return run
