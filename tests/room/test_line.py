"""Work that finds its process full waits in line, and goes to whichever process has room."""

import asyncio

import pytest

from benchmarks.harness.rig import CONFIG, Rig
from checkrein.errors import ConfigError
from checkrein.settings import Settings

TASKS = 2
RUNS = 12


@pytest.mark.parametrize("slow", ["tool_seconds", "thinking_seconds"])
async def test_a_process_has_no_more_calls_in_flight_than_its_setting_and_all_get_their_turn(tmp_path, slow):
    rig = Rig(tmp_path, 0)
    rig.variables = {"CHECKREIN_MAX_TASKS": str(TASKS)}
    setattr(rig.world, slow, 0.15)
    async with rig.running("embedded"):
        await asyncio.gather(*(rig.run("auto", rig.world.new_task()) for _ in range(RUNS)))
    rig.world.check_ledger()
    assert rig.world.most_delayed_at_once == TASKS


async def test_a_successor_takes_over_the_line_that_a_draining_process_leaves(tmp_path):
    rig = Rig(tmp_path, 0)
    rig.variables = {"CHECKREIN_MAX_TASKS": "1"}
    rig.world.thinking_seconds = 0.5
    async with rig.running("embedded"):
        run_ids = await asyncio.gather(*(rig.api.start("auto", rig.world.new_task()) for _ in range(RUNS)))
        await asyncio.to_thread(rig.platform.terminate, "all")
        [(waiting,)] = await rig.query("SELECT count(*) FROM planner_runs WHERE due_at < 0")
        rig.world.thinking_seconds = 0
        await asyncio.to_thread(rig.platform.start, "all")
        await asyncio.gather(*map(rig.api.finish, run_ids))
    rig.world.check_ledger()
    assert waiting > 0


@pytest.mark.parametrize("given", ["0", "-1", "many", "1.5", "1000000"])
def test_a_limit_that_is_no_count_is_refused_by_name(monkeypatch, given):
    monkeypatch.setenv("CHECKREIN_MAX_TASKS", given)
    with pytest.raises(ConfigError, match="CHECKREIN_MAX_TASKS"):
        Settings.from_environment()


async def test_a_call_that_has_read_its_facts_goes_on_although_its_process_is_full(tmp_path):
    fact = "    facts: {order: {tool: get_order, arguments: {order_id: args.order_id}}}\n"
    config = tmp_path / CONFIG.name
    config.write_text(CONFIG.read_text().replace("    approval: none\n", f"    approval: none\n{fact}", 1))
    rig = Rig(tmp_path, 0, config)
    rig.variables = {"CHECKREIN_MAX_TASKS": "1"}
    async with rig.running("embedded"), asyncio.timeout(60):
        await asyncio.gather(*(rig.run("auto", rig.world.new_task()) for _ in range(RUNS)))
    assert [len(keys) for keys in rig.world.refunds.values()] == [1] * RUNS
