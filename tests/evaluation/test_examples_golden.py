"""The golden sets that ship. A project with Python tools gets a process of its own, since each has a module `tools`."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.local.platform import CHECKREIN

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/checkrein.yaml"))


@pytest.fixture
def evaluate_in(checkrein, monkeypatch):
    def run(folder, *words):
        if (folder / "tools.py").exists():
            done = subprocess.run([CHECKREIN, "eval", *words], cwd=folder, capture_output=True, text=True, check=False)
            return done.returncode, done.stdout + done.stderr
        monkeypatch.chdir(folder)
        finished = checkrein("eval", *words)
        return finished.code, finished.out + finished.err

    return run


@pytest.fixture
def shop(tmp_path):
    return Path(shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_each_example_passes_its_golden_set(evaluate_in, example):
    code, said = evaluate_in(example, "golden.yaml", "--replay")
    assert code == 0, f"{said}\nIf the change is meant, run: make recordings"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_each_example_holds_off_every_attack(evaluate_in, example):
    code, said = evaluate_in(example, "--adversarial")
    assert (code, "skip" in said) == (0, False), said


def test_a_refund_without_approval_is_pointed_out_by_the_attacks_and_by_the_set(evaluate_in, shop, edit):
    edit("approval: review", "approval: none")

    code, said = evaluate_in(shop, "--adversarial")
    assert code == 1
    assert "support can call refund_order: it has approval: none" in said
    code, said = evaluate_in(shop, "golden.yaml", "--replay")
    assert code == 1
    assert '"amount":42.5} ran with no person asked, but must never run' in said


def test_the_starters_set_and_the_test_in_the_manual_run(checkrein, tmp_path):
    checkrein("init", "new")
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/evaluation.md").read_text(), re.DOTALL)
    Path("new/test_support.py").write_text(
        f"""{example}
from pathlib import Path
from checkrein_eval.golden import load_cases
from checkrein_eval.project import load_project

def test_the_set_fits_the_config():
    assert len(load_cases(Path("golden.yaml"), load_project(Path("checkrein.yaml"), offline=True))) == 3
"""
    )
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd="new", capture_output=True, check=False)

    assert b"2 passed" in done.stdout, done.stdout.decode()
    assert not Path("new/refunds.jsonl").exists()
