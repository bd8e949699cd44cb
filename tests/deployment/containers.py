"""Runs what a container would, as a local process: the same command and environment, but for addresses and paths."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from deploy.local import Process, free_port
from deploy.local.cache import conda
from deploy.local.kafka import java_command
from deploy.local.processes import run

ROOT = Path(__file__).parents[2]
KAFKA_SCRIPTS = {"kafka-topics.sh": "TopicCommand", "kafka-acls.sh": "AclCommand"}

_ADDRESS = re.compile(
    r"(?<![\w.-])(?P<host>[a-z][a-z-]+|127\.0\.0\.1|0\.0\.0\.0)(?P<joint>:|', | --port )(?P<port>\d{4})\b"
)


def program(name):
    specs = "docker-compose 5.*", "kubernetes-helm 4.*", "kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd"
    return conda("deployment", *specs) / "bin" / name


class Machine:
    """Each port of each host becomes a free one on loopback. `ports` may be told of a server that runs already."""

    def __init__(self, folder, cleanup):
        self.folder, self._cleanup = folder, cleanup
        self.ports = defaultdict(free_port)
        self.paths = {}

    def localise(self, host, text):
        def address(match):
            named = host if match["host"][0].isdigit() else match["host"]
            return f"127.0.0.1{match['joint']}{self.ports[named, int(match['port'])]}"

        for inside, outside in self.paths.items():
            text = text.replace(inside, str(outside))
        return _ADDRESS.sub(address, text)

    def words(self, host, words):
        """A command's --host and --port are translated together."""
        joined = "\0".join(map(str, words)).replace("\0--port\0", " --port ")
        return self.localise(host, joined).replace(" --port ", "\0--port\0").split("\0")

    def environment(self, host, variables):
        """Of this machine's own variables, only those that find the programs. The data folder cannot be made."""
        own = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
        own |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "CHECKREIN_DATA_DIR": "/dev/null/data",
        }
        return own | {name: self.localise(host, value) for name, value in variables.items()}

    def start(self, host, words, variables):
        log = self.folder / f"{host}.log"
        process = Process(self.words(host, words), log, self.environment(host, variables), cwd=ROOT)
        self._cleanup.callback(process.kill)
        process.start()
        return process

    def run(self, host, words, variables):
        options = {"env": self.environment(host, variables), "cwd": ROOT, "capture_output": True, "text": True}
        return subprocess.run(self.words(host, words), **options)


class Compose:
    """docker-compose.yml as the real docker-compose reads it."""

    def __init__(self, machine, env_file):
        self._machine = machine
        command = [program("docker-compose"), "--env-file", env_file, "--profile", "*", "config", "--format", "json"]
        self.services = json.loads(run(command, cwd=ROOT, env={"PATH": os.defpath}).replace("$$", "$"))["services"]

    def command(self, name):
        service = self.services[name]
        return [*(service.get("entrypoint") or image_entrypoint()), *(service.get("command") or ())]

    def variables(self, name):
        return self.services[name].get("environment", {})

    def up(self, *names):
        """Start these together, and wait until each passes its own health check."""
        processes = {name: self._machine.start(name, self.command(name), self.variables(name)) for name in names}
        for name, process in processes.items():
            self._await(name, process)
        return processes

    def start_kafka(self):
        """The image's own class makes the broker's settings of the variables. Its scripts only start Java classes."""
        machine, java = self._machine, java_command()
        (home := machine.folder / "kafka").mkdir()
        (scripts := home / "bin").mkdir()
        machine.paths |= {"/var/lib/kafka/data": home / "data", "/opt/kafka/bin": scripts}
        machine.paths |= {"/setup/": f"{ROOT}/deploy/kafka/"}
        tools = " ".join(f"'{word}'" for word in java_command("kafka-tools"))
        for name, main in KAFKA_SCRIPTS.items():
            (scripts / name).write_text(f'#!/bin/sh\nexec {tools} org.apache.kafka.tools.{main} "$@"\n')
            (scripts / name).chmod(0o755)
        folders = ["-D", scripts, "-M", scripts, "-F", home]
        succeed(
            machine.run("kafka", [*java, "kafka.docker.KafkaDockerWrapper", "setup", *folders], self.variables("kafka"))
        )
        self._await("kafka", machine.start("kafka", [*java, "kafka.Kafka", home / "server.properties"], {}))
        assert self.services["kafka-setup"]["network_mode"] == "service:kafka"
        succeed(machine.run("kafka", self.command("kafka-setup"), self.variables("kafka-setup")))

    def prepare_postgres(self, postgres):
        """As the image does at its first start."""
        service, variables = self.services["postgres"], self.variables("postgres")
        self._machine.ports["postgres", 5432] = postgres.port
        postgres.create_database(variables["POSTGRES_DB"])
        [scripts] = (each["source"] for each in service["volumes"] if each["target"] == "/docker-entrypoint-initdb.d")
        for script in sorted(Path(scripts).glob("*.sql")):
            postgres.client("psql", "--dbname", variables["POSTGRES_DB"], "--file", script, env=variables)
        postgres.client(*service["healthcheck"]["test"][1:])

    def _await(self, name, process):
        _, *check = self.services[name]["healthcheck"]["test"]
        process.wait_until(lambda: self._machine.run(name, check, {}).returncode == 0)


def image_entrypoint():
    return json.loads(re.search(r"^ENTRYPOINT (.+)", (ROOT / "deploy/Dockerfile").read_text(), re.M)[1])


def succeed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
