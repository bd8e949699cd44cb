"""The files named check_* take minutes, so only `make deployment` and `make restore` run them."""

import os
import subprocess

import pytest

from deploy.local.platform import CHECKREIN

pytest.register_assert_rewrite("tests.deployment.past")


@pytest.fixture
def checkrein(tmp_path):
    """Run the command in an empty folder, with only the CHECKREIN_ variables that are given."""

    def run(*words, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith("CHECKREIN_")}
        env |= {name: str(value) for name, value in variables.items()}
        done = subprocess.run([CHECKREIN, *words], env=env, cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done

    return run
