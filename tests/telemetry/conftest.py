"""One platform for each mode, both sending their spans to one receiver."""

import json
import secrets
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from deploy.local import Platform
from examples.serving import in_background
from tests.e2e.api import Api
from tests.e2e.topics import Topics
from tests.telemetry.receiver import Receiver

CONFIG = Path(__file__).with_name("checkrein.yaml")
TOPIC = "telemetry.returns"
TOKEN = "token-of-prometheus"


def scrape(platform, service="all"):
    """Return a function that adds up the samples of a name that have the given labels."""
    headers = {"Authorization": f"Bearer {TOKEN}"}
    text = httpx.get(f"http://127.0.0.1:{platform.ports[service][0]}/metrics", headers=headers, trust_env=False).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(name, **labels):
        matching = [each for each in samples if each.name == f"checkrein_{name}"]
        return sum(each.value for each in matching if labels.items() <= each.labels.items())

    total.text = text
    return total


def logged(platform, service="all"):
    return [json.loads(line) for line in platform.log(service).splitlines()]


@pytest.fixture(scope="session")
def receiver():
    receiver = Receiver()
    with in_background(receiver.application) as receiver.url:
        yield receiver


@pytest.fixture(scope="session")
def variables(world, receiver):
    return {
        "WORLD_URL": world.url,
        "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url,
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=payments",
        "OTEL_BSP_SCHEDULE_DELAY": "50",
    }


@pytest.fixture(scope="session")
def embedded(variables, tmp_path_factory):
    with Platform(CONFIG, tmp_path_factory.mktemp("telemetry"), variables) as platform:
        yield platform


@pytest.fixture(scope="module")
def topics(kafka):
    topics = Topics(kafka.bootstrap)
    topics.create(TOPIC)
    return topics


@pytest.fixture
def order():
    return f"order-{secrets.token_hex(6)}"


@pytest.fixture
def api(embedded, order):
    with Api(embedded.url, order) as api:
        yield api
    assert "could not be observed" not in embedded.log("all")
