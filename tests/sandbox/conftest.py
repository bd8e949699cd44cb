"""A project as people lay one out: config, .env, data folder and the tools' modules all in one folder."""

import json
import shutil
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from checkrein.config.loading import load_config
from checkrein.messages import Subject
from checkrein_executor.messages import Attempt
from checkrein_executor.sandbox.tools import open_sandboxes
from checkrein_executor.tools.registry import register_tools

SUBJECT = Subject("run", "default", "shop", "support", "a" * 32)


class Project:
    def __init__(self, folder, cleanup):
        self.folder, self.config, self._cleanup = folder, folder / "checkrein.yaml", cleanup

    def write(self, tool, **sections):
        self.config.write_text(json.dumps({"tools": {"it": tool}, **sections}))

    def load(self, **tool):
        self.write(tool)
        self.tool = register_tools(load_config(self.config), None, time.time)["it"]
        return self.tool

    async def open(self, **tool):
        await open_sandboxes({"it": self.load(**tool).runtime}, self._cleanup)

    async def call(self, seconds=20, **arguments):
        self.tool.check(arguments)
        now = time.time()
        attempt = Attempt(SUBJECT, {"customer": 7}, "run.1.0", 1, "it", arguments, now, now + seconds, "model")
        [outcome] = [each async for each in self.tool.runtime.run(attempt)]
        return outcome

    async def result(self, **arguments):
        outcome = await self.call(**arguments)
        assert outcome.kind == "done", outcome
        return json.loads(outcome.text)


def taking(*names):
    return {"type": "object", "properties": {name: {} for name in names}, "required": list(names)}


@pytest.fixture
async def project(bubblewrap, tmp_path, monkeypatch):
    folder = tmp_path / "project"
    for name, mode in (("state", 0o755), ("out", 0o777)):
        (folder / name).mkdir(parents=True)
        (folder / name).chmod(mode)
    for name in (".env", "state/permit.key", "notes.txt"):
        (folder / name).write_text(f"# the text of {name}")
    monkeypatch.setenv("CHECKREIN_DATA_DIR", str(folder / "state"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    for module in ("trespasser", "typed_tools"):
        shutil.copy(Path(__file__).with_name(f"{module}.py"), folder)
        sys.modules.pop(module, None)
    async with AsyncExitStack() as cleanup:
        yield Project(folder, cleanup)


@pytest.fixture(params=["python", "command"])
def trespasser(request, project):
    """Sets up the trespasser as each kind of tool, and returns a function that has it try something."""

    def set_up(effect="write", read=(), **sandbox):
        if request.param == "python":
            project.load(python="trespasser:attempt", effect=effect, sandbox={"read": list(read), **sandbox})
        else:
            project.load(
                command=[str(Path(sys.executable).resolve()), "-I", "trespasser.py", "{action}", "{target}"],
                parameters=taking("action", "target"),
                effect=effect,
                sandbox={"read": [str(Path(sys.base_prefix).resolve()), "trespasser.py", *read], **sandbox},
            )
        return lambda action, target="": project.result(action=action, target=str(target))

    return set_up
