"""PostgreSQL from conda-forge, with its default durability. Its data lasts until the context ends."""

import os
import pwd
import secrets
import shutil
import signal
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from deploy.local.cache import USER_CACHE, conda
from deploy.local.certificates import Authority
from deploy.local.processes import Process, Server, free_port, run

# PostgreSQL refuses to run as root, so root runs it as `nobody`, who cannot enter root's home or private folders.
ROOT_CACHE = Path("/var/cache/checkrein")
ROOT_DATA = Path("/var/tmp")


def programs() -> Path:
    return conda("postgresql", "postgresql 17.*", cache=ROOT_CACHE if os.geteuid() == 0 else USER_CACHE) / "bin"


class Postgres(Server):
    """`url` names the database `postgres`. The log stays in `folder`. With an `authority`, it insists on TLS."""

    def __init__(self, folder: Path, authority: Authority | None = None) -> None:
        self._folder = folder.absolute()
        self._authority = authority
        self.port = free_port()
        self._password = secrets.token_hex(16)
        self._server_url = f"postgresql://checkrein:{self._password}@127.0.0.1:{self.port}"
        self.url = f"{self._server_url}/postgres"

    @property
    def pid(self) -> int:
        """The postmaster. Its children do the work, so count their CPU time too."""
        return self.process.pid

    def create_database(self, name: str) -> str:
        """Create an empty database and return its URL."""
        self.client("createdb", "--", name)
        return f"{self._server_url}/{name}"

    def client(self, program: str, *arguments: str | Path, env: Mapping[str, str] = {}) -> str:
        """Run one of PostgreSQL's own programs as the superuser, and return its output."""
        login = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGUSER": "checkrein", "PGPASSWORD": self._password}
        return run([self._bin / program, *arguments], env={**login, **env})

    def kill(self) -> None:
        """Crash every process of the server, so that the next start has to recover."""
        self.process.kill()

    def start(self) -> None:
        self.process.start()
        self.process.wait_until(lambda: "ready to accept connections" in self.process.output())

    def _open(self, cleanup: ExitStack) -> None:
        as_root = os.geteuid() == 0
        self._bin = programs()
        self._folder.mkdir(parents=True, exist_ok=True)
        parent = ROOT_DATA if as_root else self._folder
        home = Path(cleanup.enter_context(TemporaryDirectory(prefix="checkrein-postgres-", dir=parent)))
        (home / "password").write_text(self._password)
        if self._authority:
            shutil.copy(self._authority.issue("postgres"), home / "server.pem")
            (home / "access").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
        options: dict[str, Any] = {"cwd": home, "env": {"LC_ALL": "C", "TZ": "UTC", "PGDATA": str(home / "data")}}
        if as_root:
            nobody = pwd.getpwnam("nobody")
            for path in (*home.iterdir(), home):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        account = ["--username=checkrein", "--pwfile=password", "--auth=scram-sha-256"]
        run([self._bin / "initdb", *account, "--encoding=UTF8", "--no-sync"], **options)
        settings = [
            "--listen_addresses=127.0.0.1",
            f"--port={self.port}",
            "--unix_socket_directories=",
            "--max_connections=300",
        ]
        if self._authority:
            settings += ["--ssl=on", f"--hba_file={home / 'access'}"]
            settings += [f"--ssl_{part}_file={home / 'server.pem'}" for part in ("cert", "key")]
        self.process = Process([self._bin / "postgres", *settings], self._folder / "postgres.log", **options)
        cleanup.callback(self._stop)
        self.start()

    def _stop(self) -> None:
        if self.process.running:
            self.process.terminate(signal.SIGQUIT)  # As quick as a kill, but it frees its shared memory.
        self.process.kill()
