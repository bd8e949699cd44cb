"""The compose file and the Helm chart, checked with their own tools and run as local processes."""

import asyncio
import json
import sys
from base64 import b64decode
from contextlib import ExitStack

import asyncpg
import httpx
import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError, TopicAuthorizationFailedError
from dotenv import dotenv_values

from checkrein import Client
from deploy.local import SERVICES
from deploy.local.processes import answers
from deploy.variables import TOKENS, complete
from tests.deployment.cluster import Cluster
from tests.deployment.containers import ROOT, Compose, Machine, image_entrypoint, succeed
from tests.e2e.api import eventually

pytestmark = pytest.mark.timeout(900)

CHART = ROOT / "deploy/helm/checkrein"
BACKENDS = SERVICES[:-1]
VALUES = ["--set=image=checkrein,kafka.servers=kafka:9092", f"--set-file=config={ROOT}/examples/shop/checkrein.yaml"]


@pytest.fixture(scope="module")
def cleanup():
    with ExitStack() as cleanup:
        yield cleanup


@pytest.fixture(scope="module")
def machine(tmp_path_factory, cleanup):
    machine = Machine(tmp_path_factory.mktemp("containers"), cleanup)
    complete(machine.folder / ".env")
    return machine


@pytest.fixture(scope="module")
def secrets(machine):
    return dotenv_values(machine.folder / ".env")


@pytest.fixture(scope="module")
def compose(machine):
    return Compose(machine, machine.folder / ".env")


@pytest.fixture(scope="module")
def surroundings(compose, postgres):
    """All of the compose file but Checkrein's own services."""
    compose.prepare_postgres(postgres)
    compose.start_kafka()
    compose.up("replay")


@pytest.fixture
def shop(compose, surroundings):
    process = compose.up("shop")["shop"]
    yield
    process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, cleanup):
    return Cluster(tmp_path_factory.mktemp("cluster"), cleanup)


def refund_once(machine, secrets, gateway):
    """From an event on the published listener to a refund at the shop, and its rollback, which frees the order."""

    def refunds():
        url = machine.localise("shop", "http://shop:8000/refunds")
        listed = httpx.get(url, headers={"X-Api-Key": secrets["SHOP_KEY"]}, trust_env=False).json()
        return [each["amount"] for each in listed if each["order_id"] == "A1001"]

    url = machine.localise(gateway, f"http://{gateway}:8080")
    publish = [sys.executable, "-m", "examples.shop.publish", "A1001", "42.5", "--kafka", "kafka:9094"]
    succeed(machine.run("host", publish, {"SHOP_KAFKA_PASSWORD": secrets["SHOP_KAFKA_PASSWORD"]}))
    with Client(url, secrets["MARIA_TOKEN"]) as maria, Client(url, secrets["OPS_TOKEN"]) as ops:
        [approval] = eventually(lambda: maria.list_approvals(status="pending").items)
        assert refunds() == []
        maria.decide(approval.id, "approve", digest=approval.digest)
        eventually(lambda: ops.get_run(approval.run_id).status == "completed")
        assert refunds() == [42.5]
        ops.rollback(approval.run_id)
        eventually(lambda: ops.get_run(approval.run_id).status == "rolled_back")
        eventually(lambda: "run.rolled_back" in [each.type for each in ops.iter_timeline(approval.run_id)])
        assert ops.stops().items == []


def stop(processes):
    for process in processes.values():
        assert process.terminate() == 0
        assert [word for word in ("Traceback", "Authorization") if word in process.output()] == [], process.output()


def test_compose_publishes_only_on_loopback(compose):
    published = {
        (name, port["host_ip"], port["target"], *service.get("profiles", ()))
        for name, service in compose.services.items()
        for port in service.get("ports", ())
    }
    monitoring = ("prometheus", "127.0.0.1", 9090, "monitoring"), ("grafana", "127.0.0.1", 3000, "monitoring")
    assert published == {("gateway", "127.0.0.1", 8080), ("kafka", "127.0.0.1", 9094), *monitoring}


def test_compose_gives_each_secret_only_to_those_that_need_it(compose, secrets):
    holders = {
        name: {service for service in compose.services if value in json.dumps(compose.variables(service))}
        for name, value in secrets.items()
    }
    assert holders == {
        **{name: set() for name in TOKENS},
        **{f"{name}_DIGEST": set(BACKENDS) for name in TOKENS},
        "CHECKREIN_PSEUDONYM_KEY": set(BACKENDS),
        **{f"{name.upper()}_DATABASE_PASSWORD": {name, "postgres"} for name in BACKENDS},
        **{f"{name.upper()}_KAFKA_PASSWORD": {name, "kafka"} for name in BACKENDS},
        "CHECKREIN_METRICS_TOKEN": set(SERVICES),
        "CHECKREIN_PERMIT_KEY": {"approval"},
        "CHECKREIN_PERMIT_PUBLIC_KEY": {"executor"},
        "CHECKREIN_CHECKPOINT_KEY": {"audit"},
        "CHECKREIN_CHECKPOINT_PUBLIC_KEYS": {"audit"},
        "POSTGRES_PASSWORD": {"postgres"},
        "GRAFANA_PASSWORD": {"grafana"},
        "SHOP_KAFKA_PASSWORD": {"kafka"},
        "SHOP_KEY": {"executor", "shop"},
    }


def test_the_commands_of_compose_refund_once(machine, secrets, compose, shop):
    processes = compose.up(*BACKENDS) | compose.up("gateway")
    refund_once(machine, secrets, "gateway")
    for name in SERVICES[1:]:  # The recording has no reply to what the doctor asks a model.
        doctor = ["checkrein", "doctor", name, "--config", "examples/shop/checkrein.yaml"]
        succeed(machine.run(name, doctor, compose.variables(name)))
    for name in SERVICES:
        headers = {"Authorization": f"Bearer {secrets['CHECKREIN_METRICS_TOKEN']}"}
        url = machine.localise(name, f"http://{name}:8080/metrics")
        assert httpx.get(url, headers=headers, trust_env=False).status_code == 200
    stop(processes)

    async def readable(role):
        connection = await asyncpg.connect(machine.localise(role, compose.variables(role)["CHECKREIN_DATABASE_URL"]))
        try:
            tables = await connection.fetch("SELECT tablename FROM pg_tables WHERE tableowner LIKE 'checkrein\\_%'")
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                await connection.execute(f"TABLE checkrein_{BACKENDS[BACKENDS.index(role) - 1]}.anything")
            allowed = await connection.fetch(
                "SELECT relname FROM pg_class WHERE relname = ANY($1) AND has_table_privilege(oid, 'SELECT, INSERT')",
                [name for (name,) in tables],
            )
            return {name.partition("_")[0] for (name,) in allowed}
        finally:
            await connection.close()

    for role in BACKENDS:
        assert asyncio.run(readable(role)) == {role, "payloads", "shared"}


def test_the_published_listener_reaches_only_trigger_and_public_topics(machine, secrets, surroundings):
    def login(user, password, port=9094):
        servers = machine.localise("kafka", f"kafka:{port}")
        credentials = {"sasl_plain_username": user, "sasl_plain_password": secrets[password]}
        return {"bootstrap_servers": servers, "security_protocol": "SASL_PLAINTEXT", **credentials}

    async def write(topic, **options):
        producer = AIOKafkaProducer(**options, request_timeout_ms=10_000)
        try:
            await producer.start()
            await producer.send_and_wait(topic, b"{}")
        finally:
            await producer.stop()

    async def visible(**options):
        async with AIOKafkaConsumer(**options) as consumer:
            return await consumer.topics()

    async def first(topic, **options):
        async with AIOKafkaConsumer(
            topic, group_id="shop.readers", auto_offset_reset="earliest", **options
        ) as consumer:
            return json.loads((await asyncio.wait_for(consumer.getone(), 45)).value)["type"]

    shop = login("shop", "SHOP_KAFKA_PASSWORD")
    public = {f"checkrein.{name}" for name in ("runs", "approvals", "dead-letters", "checkpoints")}
    assert asyncio.run(visible(**shop)) == {*public, "checkrein.decisions", "shop.returns"}
    assert asyncio.run(first("checkrein.runs", **shop)).startswith("checkrein.run.")
    asyncio.run(write("checkrein.decisions", **shop))
    for topic in (*public, "checkrein.marks", *(f"checkrein.inbox.{name}" for name in BACKENDS)):
        with pytest.raises(TopicAuthorizationFailedError):
            asyncio.run(write(topic, **shop))
    anonymous = {"bootstrap_servers": shop["bootstrap_servers"]}
    for stranger in (anonymous, login("shop", "SHOP_KEY"), login("checkrein-planner", "PLANNER_KAFKA_PASSWORD")):
        with pytest.raises(KafkaError):
            asyncio.run(write("checkrein.inbox.executor", **stranger))


def test_the_pods_of_the_chart_refund_once(machine, secrets, compose, shop, cluster):
    cluster.run("helm", "lint", "--strict", CHART, *VALUES)
    cluster.run("kubectl", "create", "namespace", "shop")
    cluster.run("kubectl", "label", "namespace", "shop", "pod-security.kubernetes.io/enforce=restricted")
    own = {name: dict(compose.variables(name)) for name in BACKENDS}
    shared = {name: value for name, value in own["audit"].items() if own["planner"].get(name) == value}
    for name, variables in {"shared": shared, **own}.items():
        literals = [
            f"--from-literal={key}={value}"
            for key, value in variables.items()
            if name == "shared" or key not in shared
            if key != "CHECKREIN_KAFKA"
        ]
        cluster.run("kubectl", "create", "secret", "generic", f"checkrein-{name}", "--namespace=shop", *literals)
    cluster.run("helm", "install", "rein", CHART, "--namespace=shop", *VALUES)

    names = {f"rein-{name}" for name in SERVICES}
    for kind in ("services", "poddisruptionbudgets", "networkpolicies"):
        assert cluster.objects("shop", kind).keys() == names
    stored, processes, probes = cluster.objects("shop", "secrets"), {}, []
    for name, deployment in cluster.objects("shop", "deployments").items():
        assert cluster.admits("shop", deployment)
        pod = deployment["spec"]["template"]["spec"]
        [container] = pod["containers"]
        variables = {
            key: b64decode(value).decode()
            for source in container.get("envFrom", ())
            for key, value in stored[source["secretRef"]["name"]]["data"].items()
        } | {each["name"]: each["value"] for each in container["env"]}
        (folder := machine.folder / name).mkdir()
        for file, text in cluster.objects("shop", "configmaps")[pod["volumes"][0]["configMap"]["name"]]["data"].items():
            (folder / file).write_text(text)
        machine.paths[f"{container['volumeMounts'][0]['mountPath']}/"] = f"{folder}/"
        processes[name] = machine.start(name, [*image_entrypoint(), *container["args"]], variables)
        port = machine.ports[name, container["ports"][0]["containerPort"]]
        paths = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
        probes += [(processes[name], port, path) for path in paths]
    assert processes.keys() == names
    for process, port, path in probes:
        process.wait_until(lambda: answers(port, path))  # noqa: B023 - It is used at once.
    refund_once(machine, secrets, "rein-gateway")
    stop(processes)


def test_the_options_of_the_chart_are_valid_and_do_what_they_say(cluster, tmp_path):
    # KEDA is not installed, so its kind is declared here, with no schema to check against.
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": schema}
    kind = {"group": "keda.sh", "scope": "Namespaced", "names": {"kind": "ScaledObject", "plural": "scaledobjects"}}
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    definition |= {"metadata": {"name": "scaledobjects.keda.sh"}, "spec": {**kind, "versions": [version]}}
    cluster.run("kubectl", "create", "-f", "-", given=definition)
    cluster.run("kubectl", "wait", "--for=condition=Established", "crd/scaledobjects.keda.sh")
    rule = {"to": [{"ipBlock": {"cidr": "10.1.0.0/16"}}]}
    values = {
        "defaults": {"scaling": {"enabled": True}},
        "services": {
            "executor": {"sandbox": True, "egress": [rule]},
            "audit": {"replicas": 3, "scaling": {"enabled": False}},
        },
        "networkPolicy": {"gatewayFrom": [], "egress": [rule]},
        "files": {"shop.yaml": "openapi: 3.1.0\n"},
    }
    (tmp_path / "values.json").write_text(json.dumps(values))
    cluster.run(
        "helm",
        "install",
        "big",
        CHART,
        "--namespace=big",
        "--create-namespace",
        *VALUES,
        "-f",
        tmp_path / "values.json",
    )

    assert cluster.objects("big", "scaledobjects").keys() == {"big-planner", "big-executor", "big-approval"}
    deployments, policies = cluster.objects("big", "deployments"), cluster.objects("big", "networkpolicies")
    assert deployments["big-audit"]["spec"]["replicas"] == 3
    assert "ingress" not in policies["big-gateway"]["spec"]
    assert [len(policies[f"big-{name}"]["spec"].get("egress", ())) for name in SERVICES] == [2, 3, 2, 2, 0]
    assert cluster.admits("big", deployments["big-executor"])
    cluster.run("kubectl", "label", "namespace", "big", "pod-security.kubernetes.io/enforce=baseline")
    assert [name for name, each in deployments.items() if not cluster.admits("big", each)] == ["big-executor"]
    assert "replcas" in cluster.attempt("helm", "template", CHART, *VALUES, "--set=defaults.replcas=1").stderr
    assert "Name your image" in cluster.attempt("helm", "template", CHART, *VALUES, "--set=image=").stderr
