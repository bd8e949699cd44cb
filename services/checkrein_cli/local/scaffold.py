"""`checkrein init`: a project that works as written. No file is ever overwritten."""

import os
import secrets
import shlex
from argparse import Namespace
from importlib import resources
from pathlib import Path

from checkrein.errors import InvalidInputError
from checkrein_cli.local.describing import schema_text
from checkrein_cli.output.terminal import say, say_json, table

MODEL = "qwen3:4b"

_IGNORED = (".env", ".checkrein/", "__pycache__/", "refunds.jsonl")
_ENVIRONMENT = """\
# Any OpenAI-compatible server with tool calling. These values are for Ollama on this machine.
LLM_BASE_URL=http://127.0.0.1:11434/v1
LLM_MODEL={model}
LLM_API_KEY=

# A command given `--as approver` uses APPROVER_TOKEN, and so on.
REQUESTER_TOKEN={requester}
APPROVER_TOKEN={approver}
OPERATOR_TOKEN={operator}

# Without `--as`, commands act as the requester.
CHECKREIN_URL=http://127.0.0.1:8080
CHECKREIN_TOKEN={requester}
"""


def init(options: Namespace) -> None:
    folder: Path = options.folder
    files = _starter_files()
    taken = [name for name in files if os.path.lexists(folder / name)]
    if clashes := [name for name in taken if name != ".gitignore"]:
        raise InvalidInputError(
            f"{folder.resolve()} already has {', '.join(clashes)}, so nothing was written. "
            "Name a new folder: checkrein init DIR"
        )
    files = {name: text for name, text in files.items() if name not in taken}
    _write(folder, files)
    if options.json:
        say_json({"folder": str(folder.resolve()), "files": list(files)})
        return
    say(f"Wrote {', '.join(files)} in {folder.resolve()}.")
    if taken:
        say(f"Your .gitignore is unchanged. Add these to it: {' '.join(_IGNORED)}")
    say("", "Next:", *table(("", *step) for step in _next_steps(folder)))


def _starter_files() -> dict[str, str]:
    starter = resources.files("checkrein_cli.local") / "starter"
    tokens = {role: secrets.token_hex(24) for role in ("requester", "approver", "operator")}
    return {name: (starter / name).read_text("utf-8") for name in ("checkrein.yaml", "tools.py", "golden.yaml")} | {
        "checkrein.schema.json": schema_text("config"),
        ".env": _ENVIRONMENT.format(model=MODEL, **tokens),
        ".gitignore": "".join(f"{pattern}\n" for pattern in _IGNORED),
    }


def _write(folder: Path, files: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).touch(mode=0o600 if name == ".env" else 0o666, exist_ok=False)
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise InvalidInputError(f"cannot write {error.filename or folder}: {error.strerror}. Name another.") from None


def _next_steps(folder: Path) -> list[tuple[str, str]]:
    return [
        *([] if folder.resolve() == Path.cwd() else [(f"cd {shlex.quote(str(folder))}", "")]),
        (f"ollama pull {MODEL}", "# or name another model server in .env"),
        ("checkrein eval golden.yaml", "# tries the agent on the model, with no real tool"),
        ("checkrein serve", "# leave it running"),
        ('checkrein run support "Refund order A1"', "# in a second terminal; it waits for an approval"),
        ("checkrein approve ID --as approver", "# in a third, with the id that the run shows"),
    ]
