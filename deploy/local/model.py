"""A small real model that calls tools, served by Ollama on the CPU. It is for tests and demos, not for real work."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import snapshot_download

from deploy.local.cache import conda, installed
from deploy.local.processes import Process, Server, answers, free_port, run

WEIGHTS = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MODELFILE = Path(__file__).with_name("Modelfile")


class LocalModel(Server):
    """Serves `model` at the OpenAI-compatible `base_url`. The first use downloads 3.4 GB. The log stays in `folder`."""

    model = "smollm2-tools"

    def __init__(self, folder: Path) -> None:
        self._log = folder / "ollama.log"
        self._port = free_port()
        self.base_url = f"http://127.0.0.1:{self._port}/v1"

    def _open(self, cleanup: ExitStack) -> None:
        self._ollama = conda("ollama", "ollama 0.24.* cpu*") / "bin/ollama"
        self.process = self._serve(installed("smollm2", WEIGHTS + MODELFILE.read_text(), self._import), cleanup)

    def _import(self, home: Path) -> None:
        with ExitStack() as cleanup:
            scratch = Path(cleanup.enter_context(TemporaryDirectory(dir=home)))
            files = ["*.json", "merges.txt", "model.safetensors"]
            snapshot_download(WEIGHTS, local_dir=scratch / "weights", allow_patterns=files)
            shutil.copy(MODELFILE, scratch)
            server = self._serve(home, cleanup)
            run([self._ollama, "create", self.model, "--quantize", "q8_0"], cwd=scratch, env=server.env)
        _drop_unused_blobs(home / ".ollama/models")

    def _serve(self, home: Path, cleanup: ExitStack) -> Process:
        env = {
            "PATH": os.defpath,
            "HOME": str(home),  # Ollama keeps its models here, apart from any that the user has.
            "OLLAMA_HOST": f"127.0.0.1:{self._port}",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_KEEP_ALIVE": "-1",
        }
        server = Process([self._ollama, "serve"], self._log, env)
        cleanup.callback(server.kill)
        server.start()
        server.wait_until(lambda: answers(self._port, "/api/version"))
        return server


def _drop_unused_blobs(models: Path) -> None:
    """The import leaves two unquantised copies of the weights behind, 7 GB together."""
    manifest = next(models.glob("manifests/**/latest")).read_text()
    for blob in (models / "blobs").iterdir():
        if blob.name.removeprefix("sha256-") not in manifest:
            blob.unlink()
