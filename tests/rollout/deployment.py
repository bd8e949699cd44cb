"""A platform whose config the tests edit while it runs."""

import json
import signal
from contextlib import contextmanager
from pathlib import Path

from checkrein.config.document import Document
from deploy.local import Platform
from tests.e2e.api import eventually

RELOADED, REFUSED = "the config was reloaded", "the config was not reloaded"


def usual_config():
    return Document(Path(__file__).with_name("checkrein.yaml")).data


def with_canary(config, agent, share, version=None, **trial):
    """Add an agent like `support`, with the candidate `next`."""
    versions = {"next": version or {"instructions": "Be brief."}}
    canary = {"candidate": "next", "share": share, **trial}
    config["agents"][agent] = config["agents"]["support"] | {"versions": versions, "canary": canary}
    return config["agents"][agent]


class Deployment(Platform):
    def __init__(self, folder, *others, **options):
        self.folder, self.file = folder, folder / "checkrein.yaml"
        self.write(usual_config())
        super().__init__(self.file, folder, *others, **options)

    def write(self, config):
        self.file.write_text(json.dumps(config, indent=1))

    @contextmanager
    def editing(self, *services):
        """Change the usual config, and have these services, or all, take it up."""
        yield (config := usual_config())
        self.write(config)
        assert all(RELOADED in said for said in self.reload(*services))

    def reload(self, *services):
        """Send SIGHUP, and return what each process then logs."""
        return self.outcomes(services or self.processes, lambda process: process.send(signal.SIGHUP))

    def outcomes(self, services, provoke):
        lengths = {process: len(process.log.read_text()) for name in services for process in self.processes[name]}
        for process in lengths:
            provoke(process)
        return eventually(
            lambda: [process.log.read_text()[length:] for process, length in lengths.items()],
            lambda logs: all(RELOADED in said or REFUSED in said for said in logs),
        )
