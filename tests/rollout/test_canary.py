import json
import re
import secrets

import pytest

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError
from checkrein_cli.main import main
from tests.e2e.api import body, codes, eventually, problem, state
from tests.rollout.deployment import usual_config, with_canary
from tests.world import Reply, call, script

SIDES = ("incumbent", "candidate")


@pytest.fixture
def agent():
    """Rulings and figures last, so each test has an agent of its own."""
    return f"agent-{secrets.token_hex(4)}"


@pytest.fixture
def trial(platform, agent):
    def begin(share, **settings):
        with platform.editing() as config:
            with_canary(config, agent, share, **settings)

    return begin


def canary(api, who="ops"):
    [found] = api.items(who, "/v1/canaries")
    return found


def rule(api, agent, action, who="ops", **fields):
    return api.ask(who, "POST", f"/v1/canaries/{agent}/{action}", json=fields)


def test_a_version_has_its_own_instructions_model_and_limits_but_no_other_tools(api, world, order, agent, trial):
    trial("100%", version={"instructions": "Be brief.", "model": "newer", "limits": {"rounds": 2}})
    run = api.run(call("wipe", order_id=order), call("email", order_id=order), agent=agent)
    asked = world.model_requests(order)[0].arguments
    assert (asked["messages"][0]["content"], asked["model"]) == ("Be brief.", "scripted-newer")
    assert (run["version"], state(run)) == ("next", ("needs_attention", "round_limit"))
    assert codes(world.told(order)) == ["unknown_tool"]
    assert api.records(run, "run.started")[0]["version"] == "next"
    assert api.run()["version"] is None


def test_the_figures_tell_the_versions_apart(platform, api, world, order, agent, trial, monkeypatch, capsys):
    trial("0%")
    api.run(agent=agent)
    trial("100%", version={"model": "newer"})
    api.run(call("wipe", order_id=order), call("wipe", order_id=order), agent=agent)
    api.reject(rejected := api.start(call("refund", order_id=order), agent=agent))
    api.finish(rejected)
    api.pending(api.start(call("refund", order_id=order), agent=agent))
    world.plan(order, "model", Reply(400))
    api.run(agent=agent)

    seen = canary(api)
    counts = [[seen[side][name] for name in ("runs", "failures", "refusals", "rejections")] for side in SIDES]
    assert counts == [[1, 0, 0, 0], [3, 1, 1, 1]]
    assert (seen["incumbent"]["cost"], seen["candidate"]["cost"]) == (0, pytest.approx(5 * 0.02 / 3))
    assert 0 < seen["candidate"]["median_latency"] <= seen["candidate"]["latency"]
    assert canary(api, "rival")["candidate"]["runs"] == 0

    monkeypatch.setenv("CHECKREIN_TOKEN", "token-of-ops")
    assert main(["canaries", "--url", platform.url]) == 0
    shown = capsys.readouterr().out
    assert f"{agent}: next is being tried on 100% of new runs" in shown
    assert "failures 0.0% (0) 33.3% (1) 20%" in " ".join(shown.split())
    assert main(["withdraw", agent, "--url", platform.url, "--comment", "too dear"]) == 0
    assert "next was withdrawn by ops" in capsys.readouterr().out


def test_a_promotion_lasts_holds_for_one_tenant_and_can_be_reversed(platform, api, agent, trial):
    trial("0%")
    assert "next" in problem(rule(api, agent, "promote", version="other"), 409)
    problem(rule(api, "support", "promote"), 404)
    assert body(rule(api, agent, "promote", version="next"))["share"] == 1
    with platform.editing() as config:
        del with_canary(config, agent, "0%")["canary"]
    platform.kill("planner")
    platform.start("planner")
    assert [api.run(agent=agent, who=who)["version"] for who in ("shop", "rival")] == ["next", "base"]
    assert body(rule(api, agent, "withdraw"))["status"] == "withdrawn"
    assert api.run(agent=agent)["version"] == "base"


def test_a_conversation_keeps_its_version(api, world, order, agent, trial):
    trial("0%")
    old = api.run(agent=agent)
    trial("100%")
    new = api.run(agent=agent)
    assert api.run(agent=agent, continues=old["id"])["version"] == "base"
    body(rule(api, agent, "withdraw"))
    assert api.run(agent=agent, continues=new["id"])["version"] == "next"
    assert world.model_requests(order)[-1].arguments["messages"][0]["content"] == "Be brief."
    assert api.run(agent=agent)["version"] == "base"


def test_a_candidate_above_its_threshold_is_withdrawn_once_it_has_runs_enough(api, order, agent, trial):
    trial("100%", min_runs=4, withdraw_above={"refusals": "50%"})
    for _ in range(3):
        api.run(call("wipe", order_id=order), agent=agent)
    assert api.run(agent=agent)["version"] == "next"
    seen = eventually(lambda: canary(api), lambda seen: seen["status"] == "withdrawn")
    assert (seen["decided_by"], seen["reason"], seen["share"]) == (None, "refusals in 3 of 4 runs is above 50%", 0)
    assert [api.run(agent=agent, who=who)["version"] for who in ("shop", "rival")] == ["base", "next"]
    records = api.items("auditor", "/v1/audit/records", type="canary.withdrawn")
    [record] = [each for each in records if each["data"]["agent"] == agent]
    assert (record["principal"], record["data"]["figures"]["runs"]) == ("checkrein", 4)


@pytest.mark.parametrize("action", ["promote", "withdraw"])
def test_other_settings_under_a_used_name_stand_a_trial_of_their_own(api, agent, trial, action):
    trial("100%")
    api.run(agent=agent)
    body(rule(api, agent, action))
    trial("0%", version={"instructions": "Be rude."})
    seen = canary(api)
    assert (seen["status"], seen["candidate"]["runs"], api.run(agent=agent)["version"]) == ("trying", 0, "base")
    assert body(rule(api, agent, action))["decided_by"] == "ops"


@pytest.mark.parametrize(("model", "counted"), [("default", 0), ("newer", 1)])
def test_an_outage_counts_only_against_a_candidate_with_its_own_model(api, world, order, agent, trial, model, counted):
    trial("100%", version={"model": model})
    world.plan(order, "model", Reply(402))
    assert state(api.run(agent=agent)) == ("needs_attention", "model_unavailable")
    assert [canary(api)["candidate"][name] for name in ("runs", "failures")] == [counted, counted]


def test_a_sub_agent_keeps_its_version_throughout_a_conversation(platform, api, agent):
    with platform.editing() as config:
        with_canary(config, agent, "50%")
        config["tools"]["delegate"] = {"agent": agent, "description": "Hand a task on."}
        config["agents"]["support"] = config["agents"]["support"] | {"tools": ["delegate"]}
    first = api.run([call("delegate", task=script(f"Task {number}.")) for number in range(8)])
    seen = [api.read(first | {"id": child})["version"] for child in first["children"]]
    assert (len(seen), len(set(seen))) == (8, 1)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": {"tools": ["wipe"]}}, 'unknown key "tools"'),
        ({"version": {"model": "never"}}, 'Did you mean "newer"?'),
        ({"candidate": "nxt"}, 'Did you mean "next"?'),
        ({"share": 10}, "like 10%"),
        ({"share": "101%"}, "from 0% to 100%"),
        ({"withdraw_above": {"failure": "5%"}}, 'Did you mean "failures"?'),
    ],
)
def test_a_mistaken_canary_is_refused(tmp_path, monkeypatch, change, complaint):
    monkeypatch.setenv("WORLD_URL", "http://127.0.0.1:1")
    with_canary(config := usual_config(), "trying", **{"share": "10%"} | change)
    (file := tmp_path / "checkrein.yaml").write_text(json.dumps(config))
    with pytest.raises(ConfigError, match=re.escape(complaint)):
        load_config(file)
