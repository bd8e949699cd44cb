"""Checkrein itself, run through its public command: embedded in one process, or split into one for each service."""

import json
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from deploy.local.processes import LocalError, Process, Server, answers, free_port, is_free, run

CHECKREIN = Path(sys.executable).with_name("checkrein")
SERVICES = ("planner", "executor", "approval", "audit", "gateway")
EMBEDDED = "all"
KEYS_OF_SERVICE = {
    "approval": ["CHECKREIN_PERMIT_KEY"],
    "executor": ["CHECKREIN_PERMIT_PUBLIC_KEY"],
    "audit": ["CHECKREIN_CHECKPOINT_KEY", "CHECKREIN_CHECKPOINT_PUBLIC_KEYS"],
}


class Platform(Server):
    """Split if `kafka` is given. Otherwise embedded, and then every service's name means the one process.

    `processes` and `ports` list the replicas of each service. Logs and data folders stay in `folder`.
    """

    def __init__(
        self,
        config: Path,
        folder: Path,
        env: Mapping[str, str],
        kafka: str | None = None,
        database_url: str | None = None,
        replicas: Mapping[str, int] | None = None,
        port: int | None = None,
    ) -> None:
        if kafka and not database_url:
            raise LocalError("Split services need PostgreSQL. Give database_url together with kafka.")
        if replicas and not (kafka and set(replicas) <= set(SERVICES)):
            raise LocalError(f"Replicas need kafka, and are counted for any of {', '.join(SERVICES)}.")
        if port and not is_free(port):
            raise LocalError(f"Port {port} is in use. Stop what listens there, or choose another port.")
        self._config = config.absolute()
        self._folder = folder.absolute()
        self._split = bool(kafka)
        # A developer's own CHECKREIN_ settings must not point these processes at another database or broker.
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("CHECKREIN_")} | dict(env)
        if kafka:
            self._env["CHECKREIN_KAFKA"] = kafka
        if database_url:
            self._env["CHECKREIN_DATABASE_URL"] = database_url

        counts = dict.fromkeys(SERVICES if kafka else [EMBEDDED], 1) | dict(replicas or {})
        self.ports = {service: [free_port() for _ in range(count)] for service, count in counts.items()}
        front_ports = self.ports[self._name("gateway")]
        front_ports[0] = port or front_ports[0]
        self.url = _url(front_ports[0])
        self.processes: dict[str, list[Process]] = {}

    @property
    def pids(self) -> list[int]:
        return [process.pid for replicas in self.processes.values() for process in replicas if process.running]

    @property
    def checkpoint_keys(self) -> Path:
        """The file of public keys that an export verifies with."""
        return self._folder / ("keys" if self._split else f"{EMBEDDED}-0") / "keys" / "checkpoint.pub"

    def log(self, service: str, replica: int = 0) -> str:
        """Return all that it has logged, over every start."""
        return self._process(service, replica).log.read_text(errors="replace")

    def kill(self, service: str, replica: int = 0) -> None:
        self._process(service, replica).kill()

    def terminate(self, service: str, replica: int = 0) -> int:
        """Send SIGTERM, wait for it to drain, and return its exit code."""
        return self._process(service, replica).terminate()

    def freeze(self, service: str, replica: int = 0) -> None:
        self._process(service, replica).send(signal.SIGSTOP)

    def thaw(self, service: str, replica: int = 0) -> None:
        self._process(service, replica).send(signal.SIGCONT)

    def start(self, service: str, replica: int = 0) -> None:
        """Start it again on the same port and data, and wait until it is ready."""
        self._process(service, replica).start()
        self._await(service, replica)

    def _open(self, cleanup: ExitStack) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        keys = self._make_keys() if self._split else {}
        for service, ports in self.ports.items():
            self.processes[service] = [self._define(service, replica, keys) for replica in range(len(ports))]
            for process in self.processes[service]:
                cleanup.callback(process.kill)
                process.start()
        for service, ports in self.ports.items():
            for replica in range(len(ports)):
                self._await(service, replica)

    def _make_keys(self) -> dict[str, str]:
        env = self._env | {"CHECKREIN_DATA_DIR": str(self._folder / "keys")}
        return dict(json.loads(run([CHECKREIN, "keys", "--json"], env=env)))

    def _define(self, service: str, replica: int, keys: Mapping[str, str]) -> Process:
        name = f"{service}-{replica}"
        env = self._env | {"CHECKREIN_DATA_DIR": str(self._folder / name)}
        env |= {key: keys[key] for key in KEYS_OF_SERVICE.get(service, ())}
        if keys and service != "gateway":
            env["CHECKREIN_PSEUDONYM_KEY"] = keys["CHECKREIN_PSEUDONYM_KEY"]
        if service == "gateway":
            for other in self.ports.keys() - {service}:
                env[f"CHECKREIN_{other.upper()}_URL"] = ",".join(map(_url, self.ports[other]))
        options = ["--config", str(self._config), "--port", str(self.ports[service][replica])]
        command = [str(CHECKREIN), "serve", *([service] if self._split else []), *options]
        return Process(command, self._folder / f"{name}.log", env)

    def _await(self, service: str, replica: int) -> None:
        port = self.ports[self._name(service)][replica]
        self._process(service, replica).wait_until(lambda: answers(port, "/readyz"))

    def _process(self, service: str, replica: int) -> Process:
        return self.processes[self._name(service)][replica]

    def _name(self, service: str) -> str:
        return service if self._split else EMBEDDED


def _url(port: int) -> str:
    return f"http://127.0.0.1:{port}"
