import json
import socket

import pytest
from aiohttp import web

from examples.serving import in_background
from tests.deployment.past import CONFIG


@pytest.fixture(scope="module")
def model():
    """Under /good it answers, and under /bad it refuses the key."""

    async def complete(request):
        if request.match_info["key"] == "bad":
            return web.json_response({"error": {"message": "no such key"}}, status=401)
        if (await request.json()).keys() != {"model", "messages"}:
            return web.json_response({"error": {"message": "a model that thinks needs more tokens"}}, status=400)
        return web.json_response({"choices": [{"message": {"role": "assistant", "content": "OK"}}]})

    app = web.Application()
    app.router.add_post("/{key}/llm/chat/completions", complete)
    with in_background(app) as url:
        yield url


@pytest.fixture
def doctor(checkrein):
    def examine(*words, config=CONFIG, **variables):
        done = checkrein("doctor", *words, "--config", config, "--json", **variables)
        failed = {each["part"]: each["detail"] for each in json.loads(done.stdout) if not each["ok"]}
        assert done.returncode == bool(failed)
        return failed

    return examine


@pytest.fixture
def closed():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def test_a_sound_project_passes_and_nothing_is_written(checkrein, model, tmp_path):
    done = checkrein("doctor", "--config", CONFIG, WORLD_URL=f"{model}/good")
    parts = [line.split()[:2] for line in done.stdout.splitlines()]
    assert parts == [["ok", part] for part in ("config", "model", "broker", "database", "keys", "sandbox")]
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])


def test_every_part_that_is_away_is_named_with_its_remedy(doctor, closed):
    failed = doctor(
        WORLD_URL=f"http://{closed}",
        CHECKREIN_KAFKA=closed,
        CHECKREIN_DATABASE_URL=f"postgresql://me:hunter2@{closed}/checkrein",
        CHECKREIN_PSEUDONYM_KEY="no key",
    )
    remedies = {"model default": "base_url", "broker": "CHECKREIN_KAFKA", "database": "DATABASE_URL", "keys": "keys`"}
    assert {part: remedies[part] in detail for part, detail in failed.items()} == dict.fromkeys(remedies, True)
    assert "hunter2" not in str(failed)


def test_a_refused_model_key_and_permit_keys_that_do_not_match_are_found(doctor, checkrein, model):
    own, other = (json.loads(checkrein("keys", "--json", CHECKREIN_DATA_DIR=name).stdout) for name in ("a", "b"))
    failed = doctor(WORLD_URL=f"{model}/bad", **own | {"CHECKREIN_PERMIT_KEY": other["CHECKREIN_PERMIT_KEY"]})
    assert "Check its api_key" in failed.pop("model default")
    assert "not the public half" in failed.pop("keys")
    assert failed == {}


def test_a_missing_sandbox_is_found(doctor, tmp_path):
    (tmp_path / "checkrein.yaml").write_text("tools:\n  uptime: {command: [/bin/true], effect: read}\n")
    assert "install bubblewrap" in doctor(config="checkrein.yaml", PATH=tmp_path)["sandbox"]


def test_a_gateway_looks_for_its_services(doctor, closed):
    failed = doctor("gateway", CHECKREIN_PLANNER_URL=f"http://{closed}")
    assert list(failed) == ["planner", "executor", "approval", "audit"]
