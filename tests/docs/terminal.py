"""A reader who types what a page shows, in a real shell."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

from dotenv import dotenv_values

from checkrein import Client
from deploy.local.platform import CHECKREIN
from deploy.local.processes import Process, answers, free_port


class Terminal(ExitStack):
    """Only addresses differ from the page: the model's, and the server's port. Checkrein is installed already."""

    def __init__(self, model_url):
        super().__init__()
        self.port, self.folder, self.ids = free_port(), Path("clone").absolute(), {}
        self.folder.mkdir()
        self.url = f"http://127.0.0.1:{self.port}"
        path = f"{CHECKREIN.parent}{os.pathsep}{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "LLM_BASE_URL": model_url, "CHECKREIN_URL": self.url}

    def play(self, language, code):
        """In a `console` block, each line under a command must begin a line of its output, with `...` for any text."""
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                self.type(line)
            return
        for exchange in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
            command, *shown = exchange.splitlines()
            output = self.type(command, may_fail=bool(shown))
            for line in shown:
                pattern = re.escape(" ".join(line.split())).replace(r"\.\.\.", ".*")
                assert re.search(f"^{pattern}", re.sub(" +", " ", output), re.MULTILINE), f"{command}\n{output}"

    def type(self, line, *, may_fail=False):
        if "activate" in line or line.startswith("make "):
            return ""
        if line.startswith("checkrein serve"):
            return self._serve()
        line = re.sub(r"\b(RUN|ID)\b", lambda name: self.ids[name[0]], line)
        done = subprocess.run(**self._shell(line), capture_output=True, timeout=120)
        assert may_fail or done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        if entered := re.search(r"&& cd (\S+)", line):
            self.folder = (self.folder / entered[1]).resolve()
        if "--no-follow" in line:
            self.ids["RUN"] = done.stdout.strip()
            self._await_approval()
        return done.stdout

    def leave_waiting(self, line):
        """Start a command that follows a run, and return it once it has shown an approval's id."""
        process = self.enter_context(subprocess.Popen(**self._shell(f"exec {line}"), stdout=subprocess.PIPE))
        self.callback(process.kill)
        self.ids["ID"] = next(found[0] for each in process.stdout if (found := re.search(r"approval_\w+", each)))
        return process

    def _shell(self, line):
        command = ["bash", "-c", f"set -e -o pipefail; {line.replace('http://127.0.0.1:8080', self.url)}"]
        return {"args": command, "cwd": self.folder, "env": self.env, "text": True, "stdin": subprocess.DEVNULL}

    def _serve(self):
        command = f"cd '{self.folder}' && exec checkrein serve --port {self.port}"
        server = Process(["bash", "-c", command], self.folder.parent / "server.log", self.env)
        self.callback(server.kill)
        server.start()
        server.wait_until(lambda: answers(self.port, "/readyz"))
        self.env = {**dotenv_values(self.folder / ".env"), **self.env}
        return ""

    def _await_approval(self):
        with Client(self.url, self.env["APPROVER_TOKEN"]) as approver:
            [approval] = approver.list_approvals(status="pending", run_id=self.ids["RUN"], wait=60).items
        self.ids["ID"] = approval.id
