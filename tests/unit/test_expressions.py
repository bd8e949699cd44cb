from datetime import UTC, datetime
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope, check_expression
from checkrein.expressions.templates import check_template, render


@pytest.mark.parametrize("amount", [50, 50.0])
@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("args.amount * 1.5", 75),
        ("args.amount / 4", 12.5),
        ("double(args.amount) / 4", 12.5),
        ("args.amount - -2 * 3", 56),
        ("-args.amount + 1e2 - 5e-1", 49.5),
        ("100 - args.amount - 10", 40),
        ("(args.amount + 0.1 + 0.2) % 50 == 0.3", True),
        ("-7 % 2", -1),
        ("args.amount > 10 * 2 ? 1 + 1 : 2 * 2", 2),
        ("[1, 2.5].map(x, x * args.amount)", [50, 125]),
        ("[10, 20, 30][4 / 2 - 1]", 20),
        ('{"a-b": 1 + 1}["a-b"]', 2),
        ("'1 + ' + \"(2 * \\\"3\" + r'\\' // 4 / 2", '1 + (2 * "3\\'),
        ("size([1] + [2]) + 1 in [3]", True),
        ("!(args.amount / 100 > 1) && has(args.amount)", True),
        ("now - timestamp('2027-01-01T00:00:00Z') == duration('1h') + duration('23h')", True),
    ],
)
def test_arithmetic_gives_the_answer_that_people_expect(source, answer, amount):
    check_expression(source, {"args", "now"})
    assert Scope({"args": {"amount": amount}, "now": datetime(2027, 1, 2, tzinfo=UTC)}).value(source) == answer


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.recursive(
        st.integers(1, 9).map(str),
        lambda inner: (
            st.builds("{}{}{}".format, inner, st.sampled_from(["+", " - ", "*", " * -"]), inner)
            | st.builds("({})".format, inner)
        ),
        max_leaves=8,
    )
)
def test_rewritten_operators_keep_their_precedence(source):
    assert Scope({}).value(f"({source}) / 4") == Fraction(eval(source), 4)


@pytest.mark.parametrize("source", ["a / 0", "'x' * a", "'x' + a", "true + a", "a.b", "'5' > a", "a"])
def test_a_condition_that_cannot_be_computed_is_an_error_and_never_false(source):
    with pytest.raises(InvalidInputError):
        Scope({"a": 3}).holds(source)


@pytest.mark.parametrize("id", [2**53 + 1, 2**63 + 1, 2**100 + 1])
def test_neighbouring_long_ids_are_never_taken_for_one(id):
    scope = Scope({"a": id, "b": id - 1, "c": id})
    assert scope.holds("a != b && a == c")
    assert str(scope.value("a")) == str(id)


def test_a_template_is_not_escaped_for_the_way_that_it_ends():
    source = check_template("Read {{ event.name }}.html")
    assert render(source, {"event": {"name": 'a&"b'}}) == 'Read a&"b.html'
