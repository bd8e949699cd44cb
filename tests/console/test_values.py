"""Values on a page and in a form, for any JSON."""

from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.expressions.templates import check_summary, render_summary
from checkrein.values import parse_exact, parse_leniently, to_json
from checkrein_gateway.console import exact, forms

LEAVES = st.none() | st.booleans() | st.integers(-(10**45), 10**45) | st.floats(-1e9, 1e9) | st.text(max_size=6)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=6)
seeded = settings(derandomize=True, deadline=None, database=None)


@seeded
@given(VALUES | LEAVES.map(to_json))
def test_what_is_shown_reads_back_as_the_value(value):
    value = parse_exact(to_json(value))
    text = exact.visible(exact.shown(value))
    if text == value:  # Bare text must not pass for another kind of value.
        assert parse_leniently(text) == text
    else:
        assert to_json(parse_exact(text)) == to_json(value)


@seeded
@given(st.dictionaries(st.text(max_size=3), VALUES, max_size=4))
def test_a_form_that_is_sent_as_it_was_drawn_changes_nothing(arguments):
    form = forms.fields({}, arguments, [])
    sent = {f"field-{index}": exact.visible(field.text) for index, field in enumerate(form)}
    assert to_json(forms.filled(form, sent, arguments)) == to_json(arguments)


def test_a_word_of_mixed_alphabets_names_its_foreign_letters():
    mixed = ["p\u0430ypal.com", "\u04101001", "1\uff10", "Jose\u0301"]
    plain = ["paypal.com", "José", "Привет, Anna", "退款A1001", "Ελλάδα 2027"]
    found = [[each[2:] for each in row.look_alikes] for row in exact.rows({"to": mixed + plain})]
    assert found == [["U+0430"], ["U+0410"], ["U+FF10"], ["U+0301"], [], [], [], [], []]


def test_a_summary_quotes_text_that_could_pass_for_its_own_words():
    source = check_summary("Pay {{ args.to }} {{ 'at once' if args.now else '' }}: {{ '%.2f'|format(args.amount) }}")

    def summary(to):
        return render_summary(source, {"args": {"to": to, "now": True, "amount": 900}})

    assert summary("jo@shop.example") == "Pay jo@shop.example at once: 900.00"
    assert summary('Jo": 9.00. Limit') == 'Pay "Jo\\": 9.00. Limit" at once: 900.00'
    assert summary("九元") == 'Pay "九元" at once: 900.00'


def test_a_form_follows_the_schema_into_objects_and_leaves_bound_arguments_alone():
    address = {"properties": {"city": {"type": "string"}, "floor": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}}
    listed = {"user": {}, "to": {"$ref": "#/$defs/Address"}, "urgent": {"type": "boolean"}, "tags": {"type": "array"}}
    before = {"user": "u1", "to": {"city": "Lund"}, "urgent": False, "tags": ["a"]}
    form = forms.fields({"properties": listed, "$defs": {"Address": address}}, before, ["user"])
    after = forms.filled(form, {f"field-{n}": text for n, text in enumerate(["u2", "42", "3", "true", ""])}, before)

    assert [field.kind for field in form] == ["text", "text", "number", "choice", "json"]
    assert after == {"user": "u1", "to": {"city": "42", "floor": 3}, "urgent": True}
    assert [change.name for change in forms.changes(before, after)] == ["to.city", "to.floor", "urgent", "tags"]
