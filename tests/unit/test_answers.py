"""What a tool's answer may and may not lead to."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.config.document import Document, verbatim
from checkrein.config.tools.answers import KnownError
from checkrein.redaction.credentials import secrets_among
from checkrein_executor.messages import Outcome
from checkrein_executor.tools.answers import interpreted, selected
from checkrein_executor.tools.masking import masked


def test_what_a_broken_answer_lacks_does_not_prove_that_nothing_happened():
    known = KnownError(when="!has(body.id)", message="Declined.", nothing_happened=True)
    cut = Outcome("done", '{"incomplete":true,"start":"{"}', status=200, is_partial=True)

    assert interpreted(cut, [known], "write") == cut


@pytest.mark.parametrize(
    "when",
    [
        'body.error.code == "LOCKED"',
        "has(body.error) && !has(body.id)",
        "size(body) == 3 && body.size() == 3",
        'body["err" + "or"].code == "LOCKED"',
        'body.exists(name, name.startsWith("ro"))',
        '"x-y" in body',
    ],
)
def test_a_condition_sees_all_of_the_body_that_it_can_reach(when):
    errors = [KnownError(when="body.missing", message="No."), KnownError(when=when, message="Yes.")]
    answer = Outcome("done", '{"error":{"code":"LOCKED"},"rows":[1,2],"x-y":1}', status=200)

    assert interpreted(answer, errors, "read").text == "Yes."


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_characters="§\\") | st.sampled_from("\0\n .*(\udc80"), min_size=8, max_size=50))
def test_a_credential_of_any_characters_is_struck_out(secret):
    assert masked(f"§{secret}§", [secret]) == "§***§"


@pytest.mark.parametrize("quoted", ["abc+def/ghi=", r"abc\u002Bdef\/ghi\u003d", "abc%2bdef%2Fghi%3D", "session-4711"])
def test_a_credential_is_struck_out_however_it_is_spelt(quoted):
    secrets = secrets_among({"X-Api-Key": "abc+def/ghi=", "Cookie": "id=session-4711; a=b", "Accept": "text/plain"})

    assert masked(f"bad key {quoted}, text/plain", secrets) == "bad key ***, text/plain"


@pytest.mark.parametrize("text", ["${HOME}", "${file:checkrein.yaml}", "$${HOME}", "${A:-${HOME}}", "${ ${HOME"])
def test_imported_text_reads_no_variable_and_no_file(text, tmp_path):
    (path := tmp_path / "checkrein.yaml").write_text("tools: {}")

    assert Document(path).substitute(verbatim(text), {"HOME": "secret"}) == text


def test_select_keeps_the_mark_of_a_cut_result():
    assert (
        selected(b'{"rows":[{"id":1,"x":2}],"truncated":true}', ["rows.id"]) == b'{"rows":[{"id":1}],"truncated":true}'
    )
