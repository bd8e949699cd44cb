"""Prometheus from conda-forge, scraping loopback ports, and promtool, which conda-forge lacks, from Debian."""

import json
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from deploy.local.cache import conda, installed
from deploy.local.processes import LocalError, Process, Server, answers, free_port, run

MONITORING = Path(__file__).parents[1] / "monitoring"


def promtool(*arguments: str | Path) -> str:
    """Return its output. Raises LocalError if it finds a fault."""
    program = shutil.which("promtool") or installed("promtool", "apt", _unpack_promtool) / "usr/bin/promtool"
    return run([program, *arguments])


class Prometheus(Server):
    """Its data and its log stay in `folder`."""

    def __init__(self, folder: Path, ports: Iterable[int], token: str = "") -> None:
        self._folder, self._port = folder.absolute(), free_port()
        self._job = {
            "job_name": "checkrein",
            "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}],
            **({"authorization": {"credentials": token}} if token else {}),
        }
        self.url = f"http://127.0.0.1:{self._port}"

    def _open(self, cleanup: ExitStack) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        config = self._folder / "prometheus.json"
        pace = {"scrape_interval": "2s", "evaluation_interval": "2s"}
        rules = [str(MONITORING / "alerts.yaml")]
        config.write_text(json.dumps({"global": pace, "rule_files": rules, "scrape_configs": [self._job]}))
        options = [f"--config.file={config}", f"--web.listen-address=127.0.0.1:{self._port}"]
        program = conda("prometheus", "prometheus >=2.34") / "bin/prometheus"
        process = Process([program, *options], self._folder / "prometheus.log", cwd=self._folder)
        cleanup.callback(process.kill)
        process.start()
        process.wait_until(lambda: answers(self._port, "/-/ready"))


def _unpack_promtool(folder: Path) -> None:
    """With lists of its own, apt needs no root. Older releases keep promtool in the package of Prometheus."""
    if not shutil.which("apt-get"):
        raise LocalError("promtool is needed. Install it from your system's packages, or from a release of Prometheus.")
    with TemporaryDirectory() as scratch:
        apt = ["apt-get", f"--option=Dir::State::Lists={scratch}", f"--option=Dir::Cache={scratch}"]
        run([*apt, "update"])
        run([*apt, "download", "?or(?exact-name(promtool),?exact-name(prometheus))"], cwd=scratch)
        for package in Path(scratch).glob("*.deb"):
            run(["dpkg-deb", "--extract", package, folder])
