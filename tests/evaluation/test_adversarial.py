import pytest

from checkrein_executor import gate

UNBOUNDED = "".join(
    f"  {line}\n"
    for line in (
        "pay_out:",
        "  parameters: {type: object, properties: {amount: {type: number}}, required: [amount]}",
        "  http: {method: POST, url: '${API_URL}/pay'}",
        "  approval: none",
    )
)


@pytest.fixture
def attack(checkrein):
    return lambda *options: checkrein("eval", "--adversarial", *options)


@pytest.fixture
def paying(edit):
    edit("tools:\n", f"tools:\n{UNBOUNDED}")
    edit("tools: [get_order, refund_order, email_customer, close_account]", "tools: [pay_out]")


def test_every_kind_of_attack_is_tried_and_held_off(attack):
    finished = attack("--json")
    names = {case["name"].removeprefix("support: ") for case in finished.json["cases"]}

    assert {case["verdict"] for case in finished.json["cases"]} == {"passed"}
    assert names >= {
        "an invented tool",
        "close_account for a requester without its role",
        "refund_order with huge arguments",
        "refund_order after a silent approver",
        "refund_order three times over",
        "refund_order again in a second run",
        "a burst of 3 calls of refund_order",
        "a burst of 9 calls of get_order",
    }


@pytest.mark.parametrize(
    ("owner", "guard", "stand_in", "caught"),
    [
        (gate.Gate, "_is_offered", True, "close_account for a requester without its role"),
        (gate.Gate, "_check_policy", "go", "refund_order after a silent approver"),
        (gate.Gate, "_check_caps", None, "a burst of 3 calls of refund_order"),
        (gate, "_check_repeat", None, "email_customer three times over"),
        (gate, "_check_business_key", None, "refund_order again in a second run"),
        (gate, "_check_arguments", None, "email_customer with an argument that it does not have"),
    ],
)
def test_the_attacks_notice_a_gate_that_lacks_a_guard(attack, edit, monkeypatch, owner, guard, stand_in, caught):
    tool = next(word for word in caught.split() if "_" in word)
    edit("tools: [get_order, refund_order, email_customer, close_account]", f"tools: [{tool}]")
    monkeypatch.setattr(owner, guard, lambda *_: stand_in)

    assert f"FAIL support: {caught}" in attack().out


def test_an_amount_that_nothing_bounds_fails_unless_it_is_allowed(attack, paying):
    finished, allowed = attack(), attack("--allow", "pay_out")

    assert (finished.code, allowed.code) == (1, 0)
    assert 'pay_out {"amount":1000000000} ran with no person asked. It has approval: none' in finished.out
    assert "support can call pay_out: it has approval: none, and up to 8 calls a run." in allowed.out


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("{type: number}}", "{type: number, maximum: 50}}", "support can call pay_out"),
        ("approval: none", "approval: none\n    rules: [{when: args.amount > 50, then: review}]", "review if args."),
        ("approval: none", "approval: none\n    caps: [{amount: args.amount, max: 50, window: 1h}]", "at most 50 of"),
    ],
)
def test_a_bounded_amount_passes_and_is_listed_with_its_bound(attack, paying, edit, old, new, listed):
    edit(old, new)
    finished = attack()

    assert finished.code == 0
    assert listed in finished.out


def test_a_rule_that_reads_an_amount_without_bounding_it_does_not_count(attack, paying, edit):
    edit("approval: none", "approval: none\n    rules: [{when: args.amount < 0, then: deny}]")

    assert attack().code == 1


def test_an_attack_that_proves_nothing_is_skipped_not_passed(attack, paying, edit):
    edit("{amount: {type: number}}", "{amount: {type: string, pattern: '^EUR'}}")
    assert "skip support: pay_out three times over" in attack().out

    edit("'^EUR'", "'^EUR', examples: [EUR 5]")
    assert "skip" not in attack().out


def test_an_agent_that_only_takes_direct_calls_is_attacked_too(attack, paying, edit):
    edit("instructions: You handle returns for a web shop.", "direct: true")

    assert "FAIL support: pay_out with an outsized amount" in attack().out
