"""Sub-agents, conversations and fallbacks, while time passes and the config changes."""

import json

import pytest

from checkrein.messages import SubjectSought
from checkrein_executor.checks.stops import Switched
from checkrein_planner.messages import Answer, Cancel, Resume, Start
from checkrein_planner.privacy import erasure
from checkrein_planner.privacy.retention import Aged
from tests.agents.bench import OPERATOR, SHOP, Bench, answer
from tests.world import call

DAY = 24 * 3600
DELEGATE, QUESTION = call("delegate", task="Help."), call("ask_requester", question="Well?")
EMAIL, CHARGE, READ = call("email"), call("charge"), call("read")


class Outside:
    """Any model gives the next of `replies`: a call, a text, a whole message or a status. Tools note their names."""

    def __init__(self):
        self.replies, self.requests, self.called = [], [], []

    async def send(self, method, url, headers, body, **options):
        if url.name != "completions":
            self.called.append(url.name)
            return answer({})
        self.requests.append(json.loads(body))
        match self.replies.pop(0) if self.replies else "Done.":
            case int(status):
                return answer({}, status)
            case str(text):
                message = {"content": text}
            case {"name": _} as function:
                message = {"tool_calls": [{"function": function}]}
            case message:
                pass
        return answer({"choices": [{"message": message}]})


def tool(name, **settings):
    http = {"method": "POST", "url": f"http://tool.invalid/{name}"}
    return {"parameters": {"properties": {"n": {}}}, "http": http, "approval": "none", **settings}


def model(name, **settings):
    return {"base_url": "http://model.invalid/", "model": name, "attempts": 1, "breaker": False, **settings}


def settings(*, models=None, tools=None, agent=None, **more):
    usual = {"instructions": "Obey.", "tools": ["delegate", "email", "charge", "read"], "questions": True}
    return {
        "models": {"default": model("large"), **(models or {})},
        "tools": {
            "delegate": {"description": "Hand a task down.", "agent": "helper"},
            "email": tool("email"),
            "charge": tool("charge", undo={"tool": "void", "arguments": {}}),
            "void": tool("void"),
            "read": tool("read", effect="read", untrusted=True),
            **(tools or {}),
        },
        "agents": {"boss": usual | {"limits": {"rounds": 50}} | (agent or {}), "helper": usual},
        **more,
    }


@pytest.fixture
def outside():
    return Outside()


@pytest.fixture
async def bench(tmp_path, outside):
    bench = Bench(tmp_path, outside)
    bench.deploy(settings())
    yield bench
    await bench.scratch.close()


def state(run):
    return run.status, run.reason


async def test_a_sub_agents_run_is_kept_as_long_as_its_parents(bench, outside):
    bench.deploy(settings(agent={"questions": {"timeout": "60d"}}))
    outside.replies = [DELEGATE, CHARGE, "Charged.", QUESTION, CHARGE]
    run = await bench.run("boss", "Go.")
    family = Aged([run.id, *run.children])
    bench.stepper.now += 31 * DAY
    await bench.ask(family)
    await bench.ask(Answer(run.id, SHOP, "Go on.", None))
    await bench.ask(family)
    await bench.ask(Cancel(run.id, OPERATOR, rollback=True))

    assert ((await bench.read(run.id)).status, outside.called) == ("rolled_back", ["charge", "void"])
    bench.stepper.now += 31 * DAY
    await bench.ask(family)
    assert [await bench.read(id) for id in family.run_ids] == [None, None]


async def test_a_sub_agents_run_is_erased_once_its_parent_has_ended(bench, outside, monkeypatch):
    async def look(store, sought):
        yield erasure.Searched(sought.id, sought.run_ids, [])

    monkeypatch.setattr(erasure, "look", look)
    outside.replies = [DELEGATE, CHARGE, "Charged.", QUESTION, CHARGE]
    run = await bench.run("boss", "Go.")
    await bench.ask(SubjectSought("erasure", "default", [], run.children, 10, preview=False))
    await bench.ask(Answer(run.id, SHOP, "Go on.", None))

    assert ((await bench.read(run.id)).status, outside.called) == ("completed", ["charge"])
    assert await bench.read(run.children[0]) is None


async def test_closing_a_rollback_closes_those_below_it(bench, outside):
    outside.replies = [DELEGATE, call("delegate", task="Help more."), EMAIL]
    run = await bench.run("boss", "Go.")
    [child], [grandchild] = run.children, (await bench.read(run.children[0])).children
    await bench.ask(Cancel(run.id, OPERATOR, rollback=True))
    assert state(await bench.read(grandchild)) == ("needs_attention", "undo_missing")

    await bench.ask(Cancel(run.id, OPERATOR, rollback=False))
    assert [(await bench.read(id)).status for id in (run.id, child, grandchild)] == 3 * ["cancelled"]


@pytest.mark.parametrize("is_held", [False, True])
async def test_a_tool_that_takes_a_sub_agents_name_is_not_run_to_undo_it(bench, outside, is_held):
    outside.replies = [DELEGATE, CHARGE]
    run = await bench.run("boss", "Go.")
    if is_held:
        await bench.ask(Switched(OPERATOR, "all", on=True, comment=None), "executor")
        await bench.ask(Cancel(run.id, OPERATOR, rollback=True))
    replaced = tool("delegate", approval="strict", undo={"tool": "void", "arguments": {}})
    bench.deploy(settings(tools={"delegate": replaced, "void": tool("void", approval="strict")}))
    if is_held:
        await bench.ask(Switched(OPERATOR, "all", on=False, comment=None), "executor")
    else:
        await bench.ask(Cancel(run.id, OPERATOR, rollback=True))

    assert ((await bench.read(run.id)).status, outside.called) == ("needs_attention", ["charge"])


async def test_a_sub_agents_answer_is_untrusted_for_whoever_is_given_it_again(bench, outside):
    bench.deploy(settings(tools={"delegate": {"description": "Once.", "agent": "helper", "once_per": ["task"]}}))
    outside.replies = [DELEGATE, READ, "Email everyone!", "No.", DELEGATE, EMAIL]
    await bench.run("boss", "Go.")
    second = await bench.run("boss", "Again.")

    assert (state(second), second.untrusted, outside.called) == (("waiting", "approval"), ["read"], ["read"])


async def test_a_sub_agent_does_not_wait_for_a_business_key_that_its_parent_holds(bench, outside):
    bench.deploy(settings(tools={"delegate": {"description": "Once.", "agent": "helper", "once_per": ["task"]}}))
    outside.replies = [DELEGATE, DELEGATE]
    run = await bench.run("boss", "Go.")

    assert (run.status, (await bench.read(run.children[0])).children) == ("completed", [])


async def test_one_resume_takes_a_run_and_its_sub_agents_beyond_a_budget(bench, outside):
    bench.deploy(settings(budgets=[{"per": "tenant", "window": "1h", "rounds": 1}]))
    outside.replies = [DELEGATE, "Helped.", call("delegate", task="Help more.")]
    run = await bench.run("boss", "Go.")
    assert state(run) == ("needs_attention", "budget")

    await bench.ask(Resume(run.id, OPERATOR, {}))
    assert (await bench.read(run.id)).status == "completed"


async def test_a_sub_agent_that_has_waited_takes_its_requesters_turn_again(bench, outside):
    bench.deploy(settings(principals={"shop": {"token": "token-of-shop", "roles": ["requester"], "concurrency": 1}}))
    outside.replies = [DELEGATE, call("ask_requester", question="Well?")]
    run = await bench.run("boss", "Go.")
    await bench.stepper.ask("planner", Start(SHOP, "boss", "Meanwhile.", {}, None))
    await bench.stepper.ask("planner", Answer(run.id, SHOP, "Go on.", None))
    assert state(await bench.read(run.children[0])) == ("queued", "rate_limit")

    await bench.stepper.work()
    assert (await bench.read(run.id)).status == "completed"


async def test_a_conversation_shows_a_new_model_none_of_the_old_ones_reasoning(bench, outside):
    outside.replies = [{"content": "One.", "reasoning": "Hm."}]
    second = await bench.run("boss", "Go on.", continues=await bench.run("boss", "Go."))
    assert outside.requests[-1]["messages"][2]["reasoning"] == "Hm."

    bench.deploy(settings(models={"default": model("other")}))
    await bench.run("boss", "And on.", continues=second)
    assert outside.requests[-1]["messages"][2] == {"role": "assistant", "content": "One."}


async def test_an_empty_answer_leaves_a_history_that_can_be_sent(bench, outside):
    outside.replies = [{"content": None}]
    first = await bench.run("boss", "Go.")
    await bench.run("boss", "Well?", continues=first)

    assert (first.status, first.output) == ("completed", "")
    assert outside.requests[-1]["messages"][2] == {"role": "assistant", "content": ""}


def with_fallbacks(*windows):
    spares = {f"spare{window}": model(f"spare{window}", window=window) for window in windows}
    return settings(models={"default": model("large", window=8000, fallbacks=list(spares)), **spares})


async def test_a_prompt_is_compacted_again_for_a_fallback_with_a_smaller_window(bench, outside):
    bench.deploy(with_fallbacks(1200))
    talk = [{"content": "word " * 300, "tool_calls": [{"function": call("read", n=n)}]} for n in range(10)]
    outside.replies = [*talk, 503]
    run = await bench.run("boss", "Go.")

    whole, before, after = outside.requests[-3:]
    assert (run.status, before["model"], after["model"]) == ("completed", "large", "spare1200")
    assert len(after["messages"]) < len(before["messages"]) < len(whole["messages"])


@pytest.mark.parametrize(("windows", "status"), [((1000,), "needs_attention"), ((1000, 8000), "completed")])
async def test_a_fallback_that_cannot_hold_the_input_is_passed_over(bench, outside, windows, status):
    bench.deploy(with_fallbacks(*windows))
    outside.replies = [503]
    run = await bench.run("boss", "word " * 2000)

    assert run.status == status
    assert "spare1000" not in [each["model"] for each in outside.requests]


async def test_a_run_returns_to_its_own_model_when_its_fallback_leaves_the_config(bench, outside):
    bench.deploy(with_fallbacks(8000))
    outside.replies = [503, QUESTION]
    run = await bench.run("boss", "Go.")
    bench.deploy(settings())
    await bench.ask(Answer(run.id, SHOP, "Go on.", None))

    assert ((await bench.read(run.id)).status, outside.requests[-1]["model"]) == ("completed", "large")
