"""A small shop's config, and an embeddings endpoint that knows a few synonyms."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

MEANINGS = (("refund", "money back"), ("parcel", "package"), ("invoice", "bill"), ("address",))


class Embedder(ThreadingHTTPServer):
    """`reply` takes the place of its answers. It answers only while `open` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.reply, self.open = [], None, threading.Event()
        self.open.set()

    @property
    def inputs(self):
        return [text for request in self.requests for text in request["input"]]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "headers": dict(self.headers)})
        self.server.open.wait()
        data = [{"index": index, "embedding": _vector(text.lower())} for index, text in enumerate(request["input"])]
        status, body = self.server.reply or (200, json.dumps({"data": data[::-1]}).encode())
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _vector(text):
    return [0.1, *(7.0 * any(word in text for word in words) for words in MEANINGS)]


@pytest.fixture
def embedder(monkeypatch):
    with Embedder() as server:
        monkeypatch.setenv("EMBEDDINGS_URL", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def shop_file():
    return Path(__file__).with_name("checkrein.yaml")
