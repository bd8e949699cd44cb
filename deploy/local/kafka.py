"""Apache Kafka from Maven Central, as a cluster in which every node is both broker and controller."""

import os
import secrets
import ssl
import struct
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from deploy.local.cache import conda, installed
from deploy.local.certificates import Authority
from deploy.local.processes import Process, Server, free_port, run

POM = Path(__file__).with_name("pom.xml")
BROKER = "kafka_2.13"
JVM_FLAGS = [
    "-Xms256m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",  # The optimising compiler would compete with the platform for a small machine's cores.
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
]


class Kafka(Server):
    """Brokers are numbered from 0. Topics are not created on demand. Data and logs stay in `folder`.

    With an `authority`, they also listen with TLS: at `sasl_bootstrap` for `username` and `password`, by PLAIN or
    SCRAM, and at `mutual_bootstrap` for clients that show a certificate.
    """

    def __init__(self, folder: Path, brokers: int = 1, authority: Authority | None = None) -> None:
        self._folder = folder.absolute()
        self._addresses = [f"127.0.0.1:{free_port()}" for _ in range(brokers)]
        self._controllers = [f"127.0.0.1:{free_port()}" for _ in range(brokers)]
        self.bootstrap = ",".join(self._addresses)
        self.processes: list[Process] = []
        self._authority = authority
        self._sasl_addresses = [f"127.0.0.1:{free_port()}" for _ in range(brokers)]
        self._mutual_addresses = [f"127.0.0.1:{free_port()}" for _ in range(brokers)]
        self.sasl_bootstrap, self.mutual_bootstrap = ",".join(self._sasl_addresses), ",".join(self._mutual_addresses)
        self.username, self.password = "checkrein", secrets.token_hex(16)

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self.processes if process.running]

    def kill(self, broker: int = 0) -> None:
        self.processes[broker].kill()

    def start(self, *brokers: int) -> None:
        """Start these brokers, or all that are down. A broker gets ready only while a majority is up."""
        processes = [self.processes[n] for n in brokers] or [each for each in self.processes if not each.running]
        for process in processes:
            process.start()
        for process in processes:
            _await_broker(process)

    def _open(self, cleanup: ExitStack) -> None:
        java = java_command()
        self._folder.mkdir(parents=True, exist_ok=True)
        files = [self._configure(broker) for broker in range(len(self._addresses))]
        cluster_id = urlsafe_b64encode(b"\0" + secrets.token_bytes(15)).decode().rstrip("=")  # Never starts with "-".
        login = f"[name={self.username},password={self.password}]"
        logins = [f"--add-scram=SCRAM-SHA-{bits}={login}" for bits in (256, 512) if self._authority]
        format_storage = [*java, "kafka.tools.StorageTool", "format", "--cluster-id", cluster_id, *logins, "--config"]
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda file: run([*format_storage, file], cwd=self._folder), files))
        for file in files:
            self.processes.append(Process([*java, "kafka.Kafka", file], file.with_suffix(".log"), cwd=self._folder))
            cleanup.callback(self.processes[-1].kill)
        self.start()

    def _configure(self, broker: int) -> Path:
        replicas = min(len(self._addresses), 3)
        majority = replicas // 2 + 1
        settings = {
            "process.roles": "broker,controller",
            "node.id": broker,
            "controller.quorum.voters": ",".join(f"{n}@{address}" for n, address in enumerate(self._controllers)),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self._addresses[broker]},CONTROLLER://{self._controllers[broker]}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": f"kafka-{broker}",
            "auto.create.topics.enable": "false",
            "default.replication.factor": replicas,
            "min.insync.replicas": majority,
            "offsets.topic.replication.factor": replicas,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": majority,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A crashed broker is replaced as leader, and may register again, only once its session has run out.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.dedupe.buffer.size": 2**23,
        }
        if self._authority:
            settings |= self._secured(broker, self._authority)
        file = self._folder / f"kafka-{broker}.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        return file

    def _secured(self, broker: int, authority: Authority) -> dict[str, str]:
        listeners = {
            "PLAINTEXT": self._addresses,
            "CONTROLLER": self._controllers,
            "SASL_SSL": self._sasl_addresses,
            "SSL": self._mutual_addresses,
        }
        plain = (
            f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{self.username}="{self.password}";'
        )
        scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        return {
            "listeners": ",".join(f"{name}://{addresses[broker]}" for name, addresses in listeners.items()),
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(authority.issue(f"kafka-{broker}")),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(authority.certificate),
            "listener.name.ssl.ssl.client.auth": "required",
            "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        }


def _await_broker(process: Process) -> None:
    process.wait_until(lambda: "Kafka Server started" in process.output())


def java_command(artifact: str = BROKER) -> list[str | Path]:
    """Return the command that runs a class of Kafka's, installing Java and the Maven artifact if they are missing."""
    prefix = conda("java", "openjdk 25.*", "maven 3.9.*")
    pom = POM.read_text().replace(BROKER, artifact)
    jars = installed("kafka", pom, lambda folder: _download_jars(prefix, pom, folder))
    return [prefix / "bin/java", *JVM_FLAGS, "-cp", jars / "*"]


def _download_jars(prefix: Path, pom: str, folder: Path) -> None:
    with TemporaryDirectory(dir=folder) as scratch:
        Path(scratch, "pom.xml").write_text(pom)
        Path(scratch, "trust.jks").write_bytes(_system_trust_store())
        options = "-Djavax.net.ssl.trustStore=trust.jks -Dmaven.repo.local=repository"
        run(
            [prefix / "bin/mvn", "--batch-mode", "dependency:copy-dependencies", f"-DoutputDirectory={folder}"],
            cwd=scratch,
            env={**os.environ, "JAVA_HOME": str(prefix / "lib/jvm"), "MAVEN_OPTS": options},
        )


def _system_trust_store() -> bytes:
    """Return this machine's certificate authorities in JKS format. conda's Java would miss one added for a proxy."""
    authorities = ssl.create_default_context().get_ca_certs(binary_form=True)
    store = struct.pack(">III", 0xFEEDFEED, 2, len(authorities))  # Magic number, version, entries.
    for n, der in enumerate(authorities):
        # "Trusted certificate", alias, date, type, certificate. Java reads no checksum when it has no password.
        store += struct.pack(">I H5s Q H5s I", 2, 5, b"%05d" % n, 0, 5, b"X.509", len(der)) + der
    return store
