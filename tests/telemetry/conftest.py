"""One platform for each mode, both sending their spans to one receiver."""

import json
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from examples.serving import in_background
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
def topics(topics):
    topics.create(TOPIC)
    return topics


@pytest.fixture(scope="session")
def config():
    return CONFIG


@pytest.fixture
def platform(embedded):
    yield embedded
    assert "could not be observed" not in embedded.log("all")
