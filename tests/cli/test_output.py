import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkrein.resources import AuditRecord
from checkrein.text.visible import inert
from checkrein.values import to_json
from checkrein_cli.output.terminal import fields
from checkrein_cli.output.timeline import timeline_line


def said(type, **data):
    record = AuditRecord("a1", "r1", "t1", "planner", 1, type, datetime.now(UTC), data)
    return timeline_line(record).split(maxsplit=2)[2]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J\x9b", r"\u001b[2J\u009b"),
        ("a\r\nb\x00\x7f", r"a\r\nb\u0000\u007f"),
        ("\u202egnp\u2066\u200b\u2028", r"\u202egnp\u2066\u200b\u2028"),
        ("\u3164\ufe0f\U000e0041", r"\u3164\ufe0f\udb40\udc41"),
        ("\ud800", r"\ud800"),
        ("Grüße, 世界, שלום 🙂", "Grüße, 世界, שלום 🙂"),
    ],
)
def test_only_visible_characters_are_shown_as_themselves(text, shown):
    assert inert(text) == shown


@given(st.text())
def test_arguments_as_shown_read_back_as_the_same_arguments(text):
    shown = inert(to_json({"note": text}))
    assert shown.isprintable()
    assert json.loads(shown) == {"note": text}


def test_a_line_break_in_a_value_cannot_forge_a_field():
    assert fields({"output": "Sorry.\nstatus  completed"}) == ["output  Sorry.", "        status  completed"]


def test_a_timeline_line_leaves_out_what_is_absent_or_usual():
    call = {"call_id": "c1", "tool": "refund", "arguments": {"id": 1}}
    assert said("call.started", **call, attempt=1, purpose="model") == 'refund {"id":1}'
    assert said("call.started", **call, attempt=2, purpose="undo") == 'refund {"id":1} as undo (attempt 2)'
    assert said("run.failed", reason="model_refused", detail=None, output=None) == "model_refused"


def test_a_timeline_line_stays_one_short_line():
    line = said("run.completed", output="{detail}\n\x1b" + "x" * 5000)
    assert line.startswith(r"{detail}\n\u001bxxx")
    assert line.endswith("x... (5,010 characters)")
    assert len(line) < 400


def test_a_record_of_an_unknown_type_shows_its_data():
    assert said("stop.placed", by="ops", scope={"tool": "refund"}) == 'by=ops scope={"tool":"refund"}'
