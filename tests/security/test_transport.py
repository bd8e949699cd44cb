"""Kafka over TLS and SASL, and PostgreSQL over TLS, on the real servers."""

import os
import subprocess

import pytest

from checkrein.errors import CheckreinError, ConfigError, UnavailableError
from checkrein.settings import KafkaSecurity
from checkrein.shell import postgres as postgres_store
from checkrein.shell.kafka import connection as client
from deploy.local import Authority, Kafka, Platform, Postgres
from deploy.local.platform import CHECKREIN
from tests.e2e.api import Api, eventually
from tests.e2e.topics import Topics, cloud_event, damaged


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("stranger"))


@pytest.fixture(scope="module")
def broker(authority, tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka"), authority=authority) as broker:
        yield broker


@pytest.fixture(scope="module")
def server(authority, tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres"), authority) as server:
        yield server


@pytest.fixture
def login(broker, authority):
    return {"username": broker.username, "password": broker.password, "ca_file": str(authority.certificate)}


@pytest.fixture
def secured(variables, broker, server, authority, login):
    return {
        **variables,
        **{f"CHECKREIN_KAFKA_{name.upper()}": value for name, value in login.items()},
        "CHECKREIN_KAFKA": broker.sasl_bootstrap,
        "CHECKREIN_DATABASE_URL": f"{server.url}?sslmode=verify-full&sslrootcert={authority.certificate}",
    }


async def connect(servers, **security):
    kafka = client.Kafka(servers, KafkaSecurity(**security))
    try:
        await kafka.connect()
        return await kafka._observer.topics()
    finally:
        await kafka.close()


async def is_encrypted(url):
    query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    postgres = postgres_store.Postgres(url)
    try:
        return await postgres.read(lambda connection: connection.exec_driver_sql(query).scalar())
    finally:
        await postgres.close()


def test_a_trigger_becomes_an_approved_refund_over_sasl_ssl_and_verify_full(
    config, secured, broker, world, order, tmp_path
):
    topics = Topics(broker.bootstrap)
    topics.create("shop.returns")
    with Platform(config, tmp_path, secured) as platform, Api(platform.url, order) as api:
        topics.send("shop.returns", cloud_event(order, damaged(order, "refund")))
        [run] = eventually(lambda: api.items("ops", "/v1/runs", cause_id=order))
        api.approve(run)

        topics.event("checkrein.runs", "checkrein.run.completed", id=run["id"])
        assert world.actions(order) == ["refund"]
        assert broker.password not in platform.log("all")


def test_a_server_with_the_wrong_kafka_password_exits_with_one_line(config, secured, tmp_path):
    env = os.environ | secured | {"CHECKREIN_KAFKA_PASSWORD": "wrong-secret", "CHECKREIN_DATA_DIR": str(tmp_path)}
    ended = subprocess.run([CHECKREIN, "serve", "--config", config, "--port", "0"], env=env, capture_output=True)

    [line] = ended.stderr.decode().splitlines()
    assert ended.returncode != 0
    assert "invalid credentials" in line
    assert "wrong-secret" not in line


@pytest.mark.parametrize("mechanism", ["plain", "SCRAM-SHA-256", "SCRAM-SHA-512"])
async def test_each_mechanism_admits_only_the_right_password(broker, login, mechanism):
    assert await connect(broker.sasl_bootstrap, mechanism=mechanism, **login) >= client.OWN_TOPICS

    with pytest.raises(UnavailableError, match="Authentication failed") as caught:
        await connect(broker.sasl_bootstrap, mechanism=mechanism, **login | {"password": "wrong-secret"})
    assert "wrong-secret" not in str(caught.value)


async def test_a_broker_is_refused_unless_a_trusted_authority_vouches_for_its_name(broker, login, stranger):
    for ca_file in (str(stranger.certificate), ""):
        with pytest.raises(UnavailableError, match="certificate verify failed"):
            await connect(broker.sasl_bootstrap, **login | {"ca_file": ca_file})
    with pytest.raises(UnavailableError, match="Hostname mismatch"):
        await connect(broker.sasl_bootstrap.replace("127.0.0.1", "localhost"), **login)


async def test_a_client_certificate_admits_where_the_broker_asks_for_one(broker, authority):
    trust, own = str(authority.certificate), str(authority.issue("client"))

    assert await connect(broker.mutual_bootstrap, ca_file=trust, cert_file=own, key_file=own) >= client.OWN_TOPICS
    with pytest.raises(UnavailableError, match="TLS and SASL variables"):
        await connect(broker.mutual_bootstrap, ca_file=trust)


@pytest.mark.parametrize(
    ("security", "cause"),
    [
        ({"protocol": "tls"}, "Choose from: PLAINTEXT, SSL"),
        ({"protocol": "SASL_SSL"}, "Set CHECKREIN_KAFKA_USERNAME"),
        ({"username": "checkrein"}, "CHECKREIN_KAFKA_PASSWORD"),
        ({"username": "checkrein", "password": "secret", "mechanism": "GSSAPI"}, "Choose from: PLAIN, SCRAM"),
        ({"protocol": "SSL", "password": "secret"}, "would not use the login"),
        ({"protocol": "PLAINTEXT", "ca_file": "authority.pem"}, "would not use the certificate files"),
        ({"ca_file": "absent.pem"}, "CA_FILE cannot be read .No such file"),
        ({"ca_file": __file__}, "CA_FILE cannot be read"),
        ({"cert_file": __file__}, "KEY_FILE cannot be read"),
        ({"key_file": __file__}, "KEY_FILE cannot be read"),
    ],
)
def test_kafka_settings_that_cannot_work_are_refused_before_connecting(broker, security, cause):
    with pytest.raises(ConfigError, match=cause):
        client.Kafka(broker.sasl_bootstrap, KafkaSecurity(**security))


@pytest.mark.parametrize("mode", ["require", "verify-ca", "verify-full"])
async def test_sslmode_encrypts_the_connection(server, authority, mode):
    assert await is_encrypted(f"{server.url}?sslmode={mode}&sslrootcert={authority.certificate}") is True


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("checkrein:", "checkrein:wrong", "password authentication failed"),
        ("{trusted}", "{untrusted}", "certificate verify failed"),
        ("127.0.0.1", "localhost", "Hostname mismatch"),
        ("{trusted}", "absent.pem", "sslrootcert in CHECKREIN_DATABASE_URL is not a file"),
        ("{trusted}", __file__, "no certificate or crl found"),
        ("verify-full", "disable", "no encryption"),
        ("verify-full", "full", "must be one of"),
    ],
    ids=["password", "authority", "host name", "absent file", "no certificate", "no TLS", "unknown mode"],
)
async def test_a_database_connection_that_fails_gives_one_line_and_no_secret(
    server, authority, stranger, right, wrong, cause
):
    url = f"{server.url}?sslmode=verify-full&sslrootcert={{trusted}}".replace(right, wrong)

    with pytest.raises(CheckreinError, match=cause) as caught:
        await is_encrypted(url.format(trusted=authority.certificate, untrusted=stranger.certificate))
    assert "\n" not in str(caught.value)
    assert server._password not in str(caught.value)
