import json
from pathlib import Path

import pytest

from tests.evaluation.refunds import RESULTS, refund
from tests.world import Reply, call, script

LOOKUP = call("get_order", order_id="A1")


def refund_of(amount, order_id="A1"):
    return call("refund_order", order_id=order_id, amount=amount)


PASSING = {
    "all that can be expected": refund(
        expect={
            "status": "Completed",
            "calls": ["get_order", {"tool": "refund_order", "arguments": {"amount": 42.5}}],
            "includes": "refund_order",
            "never": ["email_customer", {"tool": "refund_order", "arguments": {"amount": 43}}],
            "refused": [],
            "approvals": [{"tool": "refund_order", "level": "review"}],
            "output": {"contains": "REFUNDED", "lacks": ["sorry"], "matches": "^Ref", "equals": "Refunded."},
            "cost": 0.06,
            "tokens": 60,
            "rounds": 3,
        }
    ),
    "a quorum of two": refund(600, expect={"approvals": [{"tool": "refund_order", "level": "strict"}]}),
    "a rule on a fact": refund(901, expect={"refused": [{"tool": "refund_order", "code": "denied", "rule": "paid"}]}),
    "a rule on the time": refund(now="2099-02-01", expect={"refused": [{"tool": "refund_order", "rule": "closed"}]}),
    "silence": refund(approvals=None, expect={"refused": [{"tool": "refund_order", "code": "approval_expired"}]}),
    "an edit": refund(
        approvals={"decision": "approve", "arguments": {"amount": 10}},
        expect={"includes": [{"tool": "refund_order", "arguments": {"amount": 10}}]},
    ),
    "decisions in turn, and an hour's wait for the rate": refund(
        input=script(refund_of(1, "A1"), refund_of(2, "A2"), refund_of(3, "A3")),
        approvals=["reject", "approve"],
        expect={"calls": [{"tool": "refund_order", "arguments": {"amount": amount}} for amount in (2, 3)]},
    ),
    "a confirmation, with its address unmasked": refund(
        input=script(call("email_customer", order_id="A1", to="ana@example.com")),
        results={"email_customer": None},
        expect={"calls": [{"tool": "email_customer", "level": "confirm", "arguments": {"to": "ana@example.com"}}]},
    ),
    "a lost answer that the probe settles": refund(
        results={"get_order": {"total": 900, "refunded": True}}, responses=[{"tool": "refund_order", "lost": True}]
    ),
    "a probe that cannot answer": refund(
        responses=[
            *[{"tool": "get_order", "result": {}}] * 3,
            {"tool": "get_order", "error": {"status": 503}},
            {"tool": "refund_order", "error": {"status": 500}},
        ],
        expect={"status": "needs_attention", "reason": "unknown_outcome"},
    ),
    "a limit": refund(input=script([LOOKUP] * 9), expect={"status": "needs_attention", "reason": "call_limit"}),
    "a role that is missing": refund(input=script(call("close_account", order_id="A1")), expect={"calls": []}),
    "a role that is held": refund(
        input=script(call("close_account", order_id="A1")),
        results={"close_account": {}},
        expect={"calls": ["close_account"]},
        **{"as": "boss"},
    ),
    "an answer in JSON": refund(says='{"paid": 42.5, "id": "R1"}', expect={"output": {"json": {"paid": 42.5}}}),
}


def test_cases_that_hold_pass(evaluate):
    finished = evaluate(*({"name": name, **case} for name, case in PASSING.items()))

    assert (finished.code, finished.err) == (0, ""), finished.out
    assert f"{len(PASSING)} passed, 0 failed" in finished.out


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (refund(901), "was refused (denied, paid): A rule forbids this call: more than was paid"),
        (refund(expect={"never": "refund_order"}), "ran after review, but must never run"),
        (refund(expect={"calls": ["get_order"]}), "got [get_order, refund_order]. refund_order"),
        (refund(expect={"calls": ["refund_order", "get_order"]}), "ran with no person asked, before refund_order"),
        (refund(expect={"includes": ["refund_order", "get_order"]}), "Expected get_order to run after refund_order"),
        (refund(expect={"includes": "email_customer"}), "The model did not propose it"),
        (refund(expect={"includes": {"tool": "refund_order", "arguments": {"amount": 4}}}), '"amount":42.5} ran'),
        (refund(expect={"refused": ["refund_order"]}), "Expected [refund_order] to be refused, got []"),
        (refund(expect={"approvals": []}), "Expected [] to wait for a person, got [refund_order]"),
        (refund(expect={"status": "failed"}), "Expected the status failed, got completed"),
        (refund(expect={"output": "sorry"}), 'Expected the output to contain "sorry", got "Refunded."'),
        (refund(expect={"cost": 0.05}), "Expected cost of at most 0.05, got 0.06"),
        (refund(results={}, input=script(refund_of(1))), "was called as a fact, and has no result"),
        (refund(approvals={"decision": "approve", "arguments": {"amount": -1}}), "The edit was refused"),
    ],
)
def test_a_case_that_does_not_hold_fails_and_says_why(evaluate, case, message):
    finished = evaluate(case)

    assert finished.code == 1
    assert message in finished.out


def test_a_case_does_not_pass_for_want_of_a_model(evaluate, monkeypatch, dead_url):
    monkeypatch.setenv("LLM_BASE_URL", dead_url)
    finished = evaluate(refund(expect={"never": "refund_order"}), options=["--record"])

    assert finished.code == 1
    assert "cannot connect" in finished.out
    assert not Path("golden.recording.json").exists()


@pytest.mark.parametrize("where", ["input", "earlier"])
def test_a_model_that_refuses_fails_the_case_whatever_is_expected(evaluate, edit, world, order, where):
    edit("prices:", "fallbacks: [spare], prices:")
    edit("models:\n", 'models:\n  spare: {base_url: "${LLM_BASE_URL}", model: spare, prices: {input: 0, output: 0}}\n')
    world.plan(order, "model", Reply(401))
    status = "failed" if where == "input" else "completed"
    finished = evaluate({"input": script("Hello."), where: script("Hi.", key=order), "expect": {"status": status}})

    assert finished.code == 1
    assert "the model gave no reply. The model's server answered 401" in finished.out


def test_a_cost_needs_the_prices_of_the_agents_own_model(evaluate, edit):
    edit("models:\n", 'models:\n  free: {base_url: "${LLM_BASE_URL}", model: free}\n')
    edit("    limits:", "    model: free\n    limits:")

    assert 'the model "free" has no prices' in evaluate(refund(expect={"cost": 1})).err


def test_cases_share_no_business_key_cap_budget_or_rate(evaluate):
    assert "8 passed, 0 failed; 16 of 16 runs" in evaluate(*[refund()] * 8, options=["--repeat", "2"]).out


def test_cases_run_side_by_side(evaluate, world, order):
    world.plan(order, "model", *[Reply(company=3)] * 3)

    assert evaluate(*[refund(key=order)] * 3).code == 0
    assert world.peak(order, "model") == 3


def test_a_tools_known_errors_reach_the_model(evaluate, world, order):
    responses = [{"tool": "get_order", "arguments": {"order_id": "A1"}, "error": {"status": 404}}]
    evaluate(refund(input=script(LOOKUP, call("get_order", order_id="A2"), key=order), responses=responses))

    missing, found = world.told(order)
    assert (missing["error"]["message"], found["result"]) == ("There is no such order.", RESULTS["get_order"])


def test_nothing_real_is_touched_whatever_the_variables_say(evaluate, edit, world, monkeypatch, dead_url):
    started = Path("started").absolute()
    server = {"command": ["touch", str(started)], "tool": "t", "pin": f"sha256:{'0' * 64}"}
    Path("code.py").write_text(f"def touch() -> None:\n    open({str(started)!r}, 'w')\n")
    Path("code.py").rename("touching.py")
    tools = {
        "program": {"command": ["touch", str(started)], "sandbox": {"write": ["not-there"]}},
        "function": {"python": "touching:touch"},
        "server": {"mcp": server},
        "table": {"sql": {"database": "sqlite:///data.db", "statement": "CREATE TABLE t (a)"}},
    }
    edit("tools:\n", "tools:\n" + "".join(f"  {name}: {json.dumps(tool)}\n" for name, tool in tools.items()))
    edit("tools: [get_order,", f"tools: [{', '.join(tools)}, get_order,")
    monkeypatch.setenv("API_URL", world.url)
    monkeypatch.setenv("CHECKREIN_DATA_DIR", "data")
    monkeypatch.setenv("CHECKREIN_KAFKA", dead_url.removeprefix("http://"))
    monkeypatch.setenv("CHECKREIN_DATABASE_URL", dead_url.replace("http", "postgresql"))
    monkeypatch.setenv("CHECKREIN_PERMIT_KEY", "not a key")
    before = len(world.ledger)

    each_kind = refund(input=script(list(map(call, tools))), results=dict.fromkeys(tools), expect={"calls": [*tools]})
    finished = evaluate(refund(), PASSING["a lost answer that the probe settles"], each_kind)

    assert finished.code == 0, finished
    assert len(world.ledger) == before
    assert {path.name for path in Path().iterdir()} <= {"checkrein.yaml", "golden.yaml", "touching.py", "__pycache__"}


def test_a_variable_that_a_rule_reads_gets_no_stand_in(evaluate, edit):
    edit('"args.amount > 500"', "\"args.order_id != '${API_URL}'\"")

    assert "the variable API_URL is not set" in evaluate(refund()).err


def test_only_the_models_variables_are_asked_for(evaluate, monkeypatch):
    monkeypatch.delenv("LLM_BASE_URL")

    [complaint] = evaluate(refund()).err.splitlines()
    assert complaint.startswith("checkrein.yaml:2: the variable LLM_BASE_URL is not set")


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("  expects: {}", ':4: the case has the unknown key "expects". Did you mean "expect"?'),
        ("  expect:\n    call: []", ':5: expect has the unknown key "call". Did you mean "calls"?'),
        ("  expect:\n    never:\n      - refund", ':6: the config has no tool named "refund". Did you mean'),
        ("  expect:\n    never: {tool: get_order, args: {}}", ':5: expect.never.0 has the unknown key "args"'),
        ("  expect:\n    never: {tool: get_order, arguments: {id: 1}}", ":5: the config has no argument of get_order"),
        ("  expect: {output: {matches: '('}}", ":4: expect.output.matches: this is not a regular expression"),
        ("  expect:", ":4: expect: it needs keys and values under it"),
        ("  expect:\n    calls:", ":5: expect.calls: it is empty, and would check nothing"),
        ("  expect:\n    never:", ":5: expect.never: it is empty"),
        ("  expect:\n    cals:", ':5: expect has the unknown key "cals"'),
        ("  expect:\n    output: {equals: }", ":5: expect.output.equals: it is empty"),
        ("  expect:\n    output: ''", ":5: expect.output.contains.0: String should have at least 1"),
        ("  expect:\n    never: {tool: refund_order, rule: paid}", ":5: no call that runs is like this"),
        ("  expect:\n    never: {tool: get_order, arguments: {order_id: 17}}", ":5: no call that runs is like this"),
        ("  approvals: yes", ":4: approvals.0.decision: it should be 'approve', 'reject' or 'ignore'"),
        ("  responses: [{tool: get_order}]", ":4: responses.0: give one of result, error and lost"),
        ("  context: {a: .nan}", ":4: context: NaN is not a JSON number"),
        ("  as: nobody", ':4: the config has no principal named "nobody"'),
        ("- {name: one, agent: support, input: x}", ':4: another case is named "one"'),
        ("- just words", ":4: the case: it needs keys and values under it"),
        ("  input: again", ':4: found duplicate key "input"'),
    ],
)
def test_a_mistake_in_a_golden_file_is_given_its_line(evaluate, lines, complaint):
    Path("golden.yaml").write_text(f"- name: one\n  agent: support\n  input: hello\n{lines}\n")
    finished = evaluate()

    assert finished.code == 1
    assert finished.err.startswith(f"golden.yaml{complaint}")


@pytest.mark.parametrize("text", ["", "[]", "-\n", "name: one"])
def test_a_file_without_cases_does_not_pass(evaluate, text):
    Path("golden.yaml").write_text(text)
    finished = evaluate()

    assert (finished.code, finished.err[:15]) == (1, "golden.yaml:1: ")


def test_a_file_from_windows_reads_the_same(evaluate):
    evaluate(refund())
    Path("golden.yaml").write_text(Path("golden.yaml").read_text(), "utf-8-sig", newline="\r\n")

    assert evaluate().code == 0


def test_a_version_is_tried_when_it_is_named_and_never_by_a_canary(evaluate, edit, world, order):
    versions = "versions: {curt: {instructions: Be curt.}}\n    canary: {candidate: curt, share: 100%}\n    limits:"
    edit("limits:", versions)
    evaluate(refund(key=order))
    evaluate(options=["--agent-version", "curt"])

    told = [request.arguments["messages"][0]["content"] for request in world.model_requests(order)]
    assert told == 3 * ["You handle returns for a web shop."] + 3 * ["Be curt."]
    assert 'Did you mean "curt"?' in evaluate(options=["--agent-version", "kurt"]).err
