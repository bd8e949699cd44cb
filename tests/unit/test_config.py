from pathlib import Path

import pytest

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError

SAMPLE = Path(__file__).with_name("sample.yaml").read_text(encoding="utf-8")


@pytest.fixture
def load(tmp_path):
    def load(content, *services):
        path = tmp_path / "checkrein.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, services) if services else load_config(path)

    return load


@pytest.mark.parametrize(
    ("right", "wrong", "line", "said"),
    [
        ("approval: review", "aproval: review", 20, 'unknown key "aproval". Did you mean "approval"?'),
        ("triggers:", "trigers:", 28, 'Did you mean "triggers"?'),
        ("{rounds: 10,", "{round: 10,", 27, 'Did you mean "rounds"?'),
        ("method: POST", "metod: POST", 18, 'Did you mean "method"?'),
        ("    as: shop", "    ass: shop", 32, 'Did you mean "as"?'),
        ("exclusiveMinimum", "exclusiveMinimun", 16, 'Did you mean "exclusiveMinimum"?'),
        ("amount: {type: number", "amount: {type: float", 16, "not a valid JSON Schema"),
        ("[get_order, refund_order]", "[get_order, refund_ordr]", 26, 'Did you mean "refund_order"?'),
        ("approval: review", "approval: maybe", 20, "'confirm', 'review' or 'strict'"),
        ("timeout: 30s", "timeout: !env WAIT", 19, "tags are not read"),
        ("timeout: 30s", "timeout: !!int x", 1, "malformed"),
        ("http://127.0.0.1:1/refunds", "http://me:pw@127.0.0.1:1/refunds", 18, "keep credentials out"),
        ('/refunds"}', '/refunds", headers: {Idempotency-Key: k}}', 18, "a key of its own"),
        ("timeout: 30s", "timeout: soon", 19, "Write it like 500ms"),
        ("timeout: 30s", "timeout: 30s\n    timeout: 5s", 20, "duplicate key"),
        ("    timeout: 30s", "\ttimeout: 30s", 19, "Indent with spaces"),
        ("effect: read", "effect:\xa0read", 12, "no-break spaces"),
        ("once_per: [order_id]", "once_per: [order]", 22, 'Did you mean "order_id"?'),
        ("orders/{order_id}", "orders/{id}", 10, 'required parameter named "id"'),
        ("http://127.0.0.1:1/orders", "http://{order_id}/orders", 10, "cannot choose the host"),
        ("http://127.0.0.1:1/refunds", "127.0.0.1/refunds", 18, "Start it with http://"),
        ("token: shop-0123456789", 'token: ""', 4, "the token is empty"),
        ("token: maria-0123456789", "token: shop-0123456789", 5, "Give each its own"),
        ("${SAMPLE_KEY:-}", "${SAMPLE_KEY}", 2, "SAMPLE_KEY is not set"),
        ("when: event.data", "when: evnt.data", 30, '"evnt" is not known here'),
        ('== "damaged"', "==", 30, "not valid CEL"),
        ("order_id }}", "order_id }", 33, "not a valid template"),
        ("repeatable: false", "rules: [{when: args.amout > 5, then: deny}]", 21, 'Did you mean "amount"?'),
        ("repeatable: false", "rules: [{when: arg.amount > 5, then: deny}]", 21, 'Did you mean "args"?'),
        ("repeatable: false", "rules: [{when: facts.order.total > 5, then: deny}]", 21, 'facts has no "order"'),
        ("repeatable: false", "rules: [{when: principal.tenat == '', then: deny}]", 21, 'Did you mean "tenant"?'),
        ("repeatable: false", "rules: [{when: sise(calls) > 5, then: deny}]", 21, 'Did you mean "size"?'),
        ("repeatable: false", "rules: [{then: review, approvers: [aprover]}]", 21, 'Did you mean "approver"?'),
        ("repeatable: false", "rules: [{then: confirm, quorum: 2}]", 21, "no approver is asked"),
        ("repeatable: false", "rules: [{then: allow}]", 21, "'deny', 'confirm', 'review' or 'strict'"),
        ("repeatable: false", "bind: {order: context.order}", 21, 'Did you mean "order_id"?'),
        ("repeatable: false", "facts: {order: {tool: get_order}}", 21, 'requires "order_id"'),
        ("repeatable: false", "rules: [{when: args.order_id == 7, then: deny}]", 21, "can never be 7"),
        ("repeatable: false", """rules: [{when: 'args["amont"] > 7', then: deny}]""", 21, 'Did you mean "amount"?'),
        ("repeatable: false", """rules: [{when: '"aprover" in principal.roles', then: deny}]""", 21, "nobody has"),
        ("repeatable: false", """rules: [{when: 'calls.all(c, c.tool != "get")', then: deny}]""", 21, "no tool"),
        ("repeatable: false", """rules: [{when: 'now + duration("2h 3m") > now', then: deny}]""", 21, "2h30m"),
        ("repeatable: false", """rules: [{when: 'now.getHours("Asia/Tokyo") > 9', then: deny}]""", 21, "UTC"),
        ("as: shop", "as: maria", 32, "role requester"),
        ("effect: read", "effect: read\n    python: no.such:thing", 12, "cannot load no.such:thing"),
        ("repeatable: false", "undo: {tool: get_order}", 21, "is a read and can undo nothing"),
        ("repeatable: false", "probe: {tool: refund_order, done: 'true'}", 21, "a probe runs unasked"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_a_remedy(load, right, wrong, line, said):
    assert right in SAMPLE
    with pytest.raises(ConfigError) as refused:
        load(SAMPLE.replace(right, wrong))
    assert any(f"checkrein.yaml:{line}: " in each and said in each for each in str(refused.value).splitlines())


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n"),
        "---\n" + SAMPLE.replace("\n", "  \n\n"),
        SAMPLE.replace("method: GET", "method: get").replace("review", "Review").replace("[approver]", "[APPROVER]"),
        SAMPLE.replace("30s", "30 seconds"),
        SAMPLE.replace("30s", "0.5m").replace("200000", "200_000"),
        SAMPLE.replace("repeatable: false", "repeatable: no").replace("once_per: [order_id]", "once_per: order_id"),
        SAMPLE + "approval_systems:\n",
    ],
    ids=range(9),
)
def test_a_file_as_people_save_or_type_it_reads_like_the_clean_one(load, saved):
    assert load(saved).model_dump() == load(SAMPLE).model_dump()


def test_a_file_in_a_legacy_encoding_is_refused_and_not_misread(load):
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        load(SAMPLE.encode("cp1252"))


def test_a_service_resolves_only_the_variables_that_it_needs(load):
    split = SAMPLE.replace("${SAMPLE_KEY:-}", "${MODEL_KEY}").replace("http://127.0.0.1:1/refunds", "${SHOP}/refunds")
    assert load(split, "approval", "audit").principals.keys() == {"shop", "maria"}
    for service, needed, unneeded in (("planner", "MODEL_KEY", "SHOP"), ("executor", "SHOP", "MODEL_KEY")):
        with pytest.raises(ConfigError, match=needed) as refused:
            load(split, service)
        assert unneeded not in str(refused.value)


def test_a_variable_is_text_and_never_more_yaml(load, monkeypatch):
    monkeypatch.setenv("SAMPLE_KEY", '"}, x: {y: ${HOME}')
    assert load(SAMPLE).models["default"].api_key.get_secret_value() == '"}, x: {y: ${HOME}'


def test_no_mistake_quotes_a_secret(load):
    for wrong in ("token: hunter2", "token: hunter2, token: hunter2-again", "token: [hunter2]"):
        with pytest.raises(ConfigError) as refused:
            load(SAMPLE.replace("token: shop-0123456789", wrong))
        assert "hunter2" not in str(refused.value)


def test_aliases_that_multiply_without_end_are_refused(load):
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))
    with pytest.raises(ConfigError, match="aliases"):
        load("a0: &a0 x\n" + levels)


@pytest.mark.parametrize(
    "when", ['calls.exists(call, call.tool == "get_order")', "size(args.order_id) == 2 && -args.amount != 1.5"]
)
def test_a_sound_rule_is_not_taken_for_a_slip(load, when):
    config = load(SAMPLE.replace("repeatable: false", f"rules: [{{when: '{when}', then: deny}}]"))
    assert config.tools["refund_order"].rules[0].when == when


def test_calls_default_to_ten_for_each_round(load):
    assert load(SAMPLE.replace("rounds: 10", "rounds: 3")).agents["support"].limits.calls == 30
