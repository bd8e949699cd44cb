import shutil
import sqlite3
from contextlib import closing

import pytest

from deploy.local import Platform
from tests.deployment.past import CONFIG, Past
from tests.e2e.api import Api


def test_an_embedded_restore_repeats_no_effect(world, checkrein, tmp_path):
    data = {"CHECKREIN_DATA_DIR": tmp_path / "all-0"}
    with Platform(CONFIG, tmp_path, {"WORLD_URL": world.url}) as platform, Api(platform.url, None) as api:
        past = Past(api, world)
        past.before_the_backup()
        assert checkrein("backup", "monday.db", **data).returncode == 0
        assert (tmp_path / "monday.db").stat().st_mode & 0o077 == 0
        past.after_the_backup()
        assert api.items("ops", "/v1/stops") == []
        assert "another server is using" in checkrein("restore", "monday.db", **data).stderr
        platform.kill("all")
        assert "The database that was there" in checkrein("restore", "monday.db", **data).stdout
        platform.start("all")
        past.after_the_restore()

        platform.terminate("all")
        platform.start("all")
        assert api.items("ops", "/v1/stops") == []

        # A backup that is put back by hand is known for one too.
        platform.terminate("all")
        for file in (tmp_path / "all-0").glob("checkrein.db*"):
            file.unlink()
        shutil.copy(tmp_path / "monday.db", tmp_path / "all-0/checkrein.db")
        platform.start("all")
        api.unknown(past.thinking)
        assert past.effects()["thinking", "email"] == 1
        assert "Traceback" not in platform.log("all")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["backup", "new.db"], "there is no file"),
        (["backup", "notes.txt"], "Name a new file"),
        (["restore", "notes.txt"], "whole Checkrein database"),
        (["restore", "other.db"], "not a database of Checkrein's"),
    ],
)
def test_a_wrong_file_is_refused_and_nothing_is_put_in_place(checkrein, tmp_path, words, said):
    (tmp_path / "notes.txt").write_text("These are notes, and no database.")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    done = checkrein(*words)
    assert (done.returncode, said in done.stderr) == (1, True), done.stderr
    assert not list(tmp_path.glob("**/checkrein.db"))
