import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.e2e.api import body, codes, effects, eventually, state
from tests.rollout.deployment import REFUSED, RELOADED, usual_config
from tests.world import HOLD, Reply, call

NEVER = [{"then": "deny", "reason": "not today"}]


def accepts(api, who):
    return api.ask(who, "GET", "/v1/runs").is_success


def test_tokens_tools_rules_and_instructions_follow(platform, api, world, order):
    with platform.editing() as config:
        config["principals"]["kiosk"] = {"token": "token-of-kiosk", "roles": ["requester"]}
        del config["principals"]["rival"]
        config["tools"]["email"]["rules"] = NEVER
        config["agents"]["support"] |= {"instructions": "Be brief.", "tools": ["email", "wipe"]}
    api.run(call("email", order_id=order), call("wipe", order_id=order), who="kiosk")
    assert codes(world.told(order)) == ["denied", "ok"]
    assert world.model_requests(order)[0].arguments["messages"][0]["content"].startswith("Be brief.")
    assert not accepts(api, "rival")


def test_a_call_under_way_ends_although_its_tool_is_removed(platform, api, world, order):
    world.plan(order, "email", HOLD)
    run = api.start(call("email", order_id=order), call("email", order_id=order, amount=2))
    eventually(lambda: world.received(order))
    with platform.editing() as config:
        del config["tools"]["email"]
        config["agents"]["support"]["tools"].remove("email")
    world.release(order)
    assert effects(api.finish(run)) == [("email", "done")]
    assert codes(world.told(order)) == ["ok", "unknown_tool"]


def test_a_fact_that_fails_after_its_tool_is_removed_denies_the_call(platform, api, world, order):
    with platform.editing() as config:
        config["tools"]["email"]["facts"] = {"order": {"tool": "wipe", "arguments": {"order_id": "args.order_id"}}}
        config["tools"]["wipe"]["effect"] = "read"
    world.plan(order, "wipe", Reply(503, hold=True))
    run = api.start(call("email", order_id=order))
    eventually(lambda: world.received(order))
    with platform.editing() as config:
        del config["tools"]["wipe"]
    world.release(order)
    assert effects(api.finish(run)) == [("email", "not_done")]


def test_a_waiting_call_meets_the_new_rules(platform, api, world, order):
    run = api.start(call("refund", order_id=order))
    api.pending(run)
    with platform.editing() as config:
        config["tools"]["refund"]["rules"] = NEVER
    api.approve(run)
    assert effects(api.finish(run)) == [("refund", "not_done")]
    assert not world.received(order)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "checkrein.yaml:"),
        (lambda text: "", "no sections"),
        (lambda text: text.replace('"approval"', '"aproval"'), "Did you mean"),
        (lambda text: text.replace("token-of-ops", "${NEW_TOKEN}"), "NEW_TOKEN is not set"),
        (lambda text: json.dumps({"tools": json.loads(text)["tools"]}), "no principals"),
    ],
)
def test_a_bad_file_leaves_the_old_config_in_force(platform, api, world, order, spoil, cause):
    platform.file.write_text(spoil(platform.file.read_text()))
    [said] = platform.reload()
    assert REFUSED in said
    assert cause in said
    assert state(api.run(call("email", order_id=order))) == ("completed", None)
    assert world.actions(order) == ["email"]


def test_a_refusal_is_shown_to_operators_and_recorded(platform, api):
    before = body(api.ask("ops", "GET", "/configz"))
    platform.file.write_text("agents: {support: {tools: [nonesuch]}}")
    platform.reload()
    own, others = (body(api.ask(who, "GET", "/configz")) for who in ("ops", "rival"))
    assert (own["version"], others["cause"], before["refused_at"]) == (before["version"], None, None)
    assert "nonesuch" in own["cause"]
    assert api.ask("shop", "GET", "/configz").status_code == 403

    def recorded(kind):
        return [each["data"] for each in api.items("auditor", "/v1/audit/records", type=kind)]

    eventually(lambda: own in recorded("config.refused"))
    with platform.editing() as config:
        config["max_queued_runs"] = 17
    after = body(api.ask("ops", "GET", "/configz"))
    assert (after["version"] != before["version"], after["cause"]) == (True, None)
    eventually(lambda: after["version"] in [each["version"] for each in recorded("config.reloaded")])


def test_a_token_in_the_env_file_is_rotated_and_revoked(platform, api):
    variables = platform.folder / ".env"
    variables.write_text("KIOSK=token-of-first\n")
    with platform.editing() as config:
        config["principals"]["kiosk"] = {"token": "${KIOSK:-token-of-fallback}", "roles": ["requester"]}
    assert accepts(api, "first")
    variables.write_text("KIOSK=token-of-second\n")
    platform.reload()
    assert (accepts(api, "first"), accepts(api, "second")) == (False, True)
    variables.unlink()
    platform.reload()
    assert (accepts(api, "second"), accepts(api, "fallback")) == (False, True)


def test_a_new_channel_is_notified(platform, api, world, order):
    with platform.editing() as config:
        webhook = {"url": "${WORLD_URL}/api/chat", "body": {"order_id": order}}
        config["notifications"] = {"chat": {"events": ["requested"], "webhook": webhook}}
    api.start(call("refund", order_id=order))
    assert eventually(lambda: world.actions(order)) == ["chat"]


def test_old_sandboxes_are_closed_once_the_work_under_way_has_ended(platform, api, world, order):
    def sandboxes():
        return {child.pid for child in psutil.Process(platform.pids[0]).children()}

    (platform.folder / "boxed.py").write_text("def count() -> int:\n    return 1\n")
    with platform.editing() as config:
        config["tools"]["count"] = {"python": "boxed:count", "effect": "read", "sandbox": True}
    old = eventually(sandboxes)
    world.plan(order, "email", HOLD)
    run = api.start(call("email", order_id=order))
    eventually(lambda: world.received(order))
    platform.reload()
    assert old < eventually(sandboxes, lambda now: now - old)
    world.release(order)
    assert effects(api.finish(run)) == [("email", "done")]
    eventually(lambda: old.isdisjoint(sandboxes()))


def test_another_database_is_refused(platform):
    (platform.folder / ".env").write_text("CHECKREIN_DATABASE_URL=postgresql:///elsewhere\n")
    assert "Restart the server" in platform.reload()[0]


def test_changed_python_code_is_refused(platform):
    module = platform.folder / "counting.py"
    module.write_text("def count() -> int:\n    return 1\n")
    with platform.editing() as config:
        config["tools"]["count"] = {"python": "counting:count", "effect": "read"}
    module.write_text("def count() -> int:\n    return 2\n")
    assert "the code of counting has changed" in platform.reload()[0]


def test_code_that_a_refused_config_imported_is_watched_too(platform):
    module, config = platform.folder / "summing.py", usual_config()
    module.write_text("def total() -> int:\n    return 1\n")
    config["tools"]["total"] = {"python": "summing:total", "effect": "read"}
    platform.write(config | {"agents": {"support": {"tools": ["nonesuch"]}}})
    assert REFUSED in platform.reload()[0]
    module.write_text("def total() -> int:\n    return 2\n")
    platform.write(config)
    assert "the code of summing has changed" in platform.reload()[0]


def test_a_revoked_token_hears_nothing_more_on_the_requests_that_it_has_open(platform, api, world, order):
    world.plan(order, "email", HOLD)
    run = api.start(call("email", order_id=order), "The secret answer.")
    url, headers = f"{platform.url}/v1/runs/{run['id']}", {"authorization": "Bearer token-of-ops"}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(httpx.get, f"{url}?wait=30", headers=headers, timeout=60)
        eventually(lambda: world.received(order))
        with httpx.stream("GET", f"{url}/events", headers=headers, timeout=60) as stream:
            next(lines := stream.iter_lines())
            with platform.editing() as config:
                del config["principals"]["ops"]
            world.release(order)
            assert not [line for line in lines if "run.completed" in line or '"completed"' in line]
    assert waiting.result().status_code == 401


def test_a_swapped_link_is_noticed(platform, api):
    """This is how Kubernetes updates a ConfigMap."""
    config, target, link = usual_config(), platform.folder / "second.yaml", platform.folder / "link"
    del config["principals"]["rival"]
    target.write_text(json.dumps(config))
    link.symlink_to(target)
    [said] = platform.outcomes(["all"], lambda _: link.replace(platform.file))
    assert RELOADED in said
    assert not accepts(api, "rival")
