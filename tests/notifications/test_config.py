"""A channel that could not work, or not safely, is refused when the file is loaded."""

import pytest

from checkrein.config.loading import load_config
from checkrein.errors import ConfigError

URL = "url: 'http://127.0.0.1/hush'"
MAIL = "host: mail.example.com, from: a@example.com"


@pytest.mark.parametrize(
    ("channel", "complaint"),
    [
        ("roles: [finance]", "either email or webhook"),
        (f"webhook: {{{URL}, body: {{a: [{{b: '{{{{ argumnets }}}}'}}]}}}}", '"argumnets" is not known'),
        (f"webhook: {{{URL}, body: {{a: '{{{{ arguments.amount }}}}'}}}}", "has no fields"),
        (f"webhook: {{{URL}, body: {{a: '{{{{ tool | shout }}}}'}}}}", "the template failed"),
        (f"webhook: {{{URL}, body: {{a: '{{{{ tool'}}}}", "not a valid template"),
        (f"webhook: {{{URL}, body: {{}}, delivered_when: respons.code == 0}}", 'Did you mean "response"'),
        (f"webhook: {{{URL}, body: {{}}, header: {{}}}}", 'Did you mean "headers"'),
        (f"webhook: {{{URL}, body: {{}}}}, events: [requestd]", "it should be 'requested'"),
        ("webhook: {url: 'http://127.0.0.1:hush/', body: {}}", "not a web address"),
        ("webhook: {url: 'http://a:hush@127.0.0.1', body: {}}", "no user@"),
        ("webhook: {url: 'http://hush..example/', body: {}}", "not a web address"),
        (f"email: {{{MAIL}, to: [b@example.com], tls: none, username: a, password: hush}}", "in the clear"),
        (f"email: {{{MAIL}, to: [b@example.com], password: hush}}", "both or neither"),
        (f'email: {{{MAIL}, to: ["b@example.com\\nBcc: c@example.com"]}}', "name@example.com"),
        (f"email: {{{MAIL}, to: ['{{{{ requester }}}}']}}", "name@example.com"),
    ],
)
def test_a_bad_channel_is_refused_with_its_line_and_without_its_secrets(tmp_path, channel, complaint):
    path = tmp_path / "checkrein.yaml"
    path.write_text(f"notifications:\n  team: {{{channel}}}\n")
    with pytest.raises(ConfigError, match=f"checkrein.yaml:2: .*{complaint}") as refusal:
        load_config(path)
    assert "hush" not in str(refusal.value)


def test_only_the_approval_service_needs_a_channels_secrets(tmp_path):
    path = tmp_path / "checkrein.yaml"
    path.write_text("notifications:\n  team: {webhook: {url: '${UNSET_TEAM_URL}', body: {}}}\n")
    assert load_config(path, ["planner", "executor", "audit"]).notifications == {}
    with pytest.raises(ConfigError, match="UNSET_TEAM_URL is not set"):
        load_config(path, ["approval"])
