"""A mistake in a brake's settings is named with its line and a remedy, since it would otherwise brake nothing."""

import pytest

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError

TEMPLATE = """\
models:
  default: {base_url: "http://127.0.0.1:1", model: small, MODEL}
principals:
  shop: {token: token-of-shop, roles: [requester], PRINCIPAL}
tools:
  pay:
    parameters: {type: object, properties: {amount: {type: number}}}
    http: {method: POST, url: "http://127.0.0.1:1/pay"}
    TOOL
agents:
  support: {instructions: Pay., tools: [pay], AGENT}
TOP
"""
LINES = {"MODEL": 2, "PRINCIPAL": 4, "TOOL": 9, "AGENT": 11, "TOP": 12}


@pytest.mark.parametrize(
    ("place", "written", "said"),
    [
        ("MODEL", "rate: fast", "like 10/s"),
        ("MODEL", "rate: 0/s", "greater than 0"),
        ("MODEL", "prices: {input: 1}", "output"),
        ("MODEL", "prices: {input: 1, ouput: 2}", 'Did you mean "output"?'),
        ("PRINCIPAL", "concurrency: 0", "greater than 0"),
        ("PRINCIPAL", "breaker: true", 'unknown key "breaker"'),
        ("TOOL", "rate: 10", "like 10/s"),
        ("TOOL", "rate: 10/fortnight", "Write it like"),
        ("TOOL", "concurency: 2", 'Did you mean "concurrency"?'),
        ("TOOL", "breaker: {failure: 3}", 'Did you mean "failures"?'),
        ("TOOL", "breaker: {pause: soon}", "Write it like"),
        ("TOOL", "untrustd: true", 'Did you mean "untrusted"?'),
        ("TOOL", "caps: [{amount: args.amout, max: 5, window: 24h}]", 'Did you mean "amount"?'),
        ("TOOL", "caps: [{by: arg.amount, max: 5, window: 24h}]", 'Did you mean "args"?'),
        ("TOOL", "caps: [{max: 5}]", "window"),
        ("TOOL", "caps: [{max: -5, window: 24h}]", "greater than 0"),
        ("TOOL", "caps: [{max: 5, window: 24h}]\n    effect: read", "is a read"),
        ("TOOL", "rules: [{when: untrustd, then: deny}]", 'Did you mean "untrusted"?'),
        ("AGENT", "limits: {repeat: 3}", 'Did you mean "repeats"?'),
        ("TOP", "budgets: [{per: agent, window: 1h}]", "Give it rounds, calls"),
        ("TOP", "budgets: [{per: user, window: 1h, calls: 5}]", "'tenant', 'agent' or 'principal'"),
        ("TOP", "budgets: [{per: agent, name: suport, window: 1h, calls: 5}]", 'Did you mean "support"?'),
        ("TOP", "budgets: [{per: tenant, window: 1h, cost: 5}]", "Give it prices"),
        ("TOP", "max_queued_runs: 0", "greater than 0"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_a_remedy(tmp_path, place, written, said):
    text, path = TEMPLATE, tmp_path / "checkrein.yaml"
    for each in LINES:
        text = text.replace(each, written if each == place else "")
    path.write_text(text)

    with pytest.raises(ConfigError) as refused:
        load_config(path)
    lines = str(refused.value).splitlines()
    assert any(f"checkrein.yaml:{LINES[place]}: " in line and said in line for line in lines), lines
