import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.config.tools.parameters import compile_schema
from checkrein.errors import InvalidInputError
from checkrein.values import MAX_RESULT_BYTES, digest, parse_exact, parse_leniently, to_json
from checkrein_executor.results import bounded

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=10)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": NaN}',
        '{"a": -Infinity}',
        '{"a": 1e999}',
        '{"a": 1e-999}',
        '{"a": 1e99999999999999999999999}',
        '{"a": 0.12345678901234567890123}',
        '{"a": 1, "a": 2}',
        '{"a": "\\ud83d"}',
        '{"\\ud83d": 1}',
        "[" * 65 + "]" * 65,
        "[" * 100_000,
        "1" * 5000,
        b'"\xff"',
    ],
    ids=lambda text: repr(text)[:30],
)
def test_what_could_not_be_shown_exactly_is_refused(text):
    with pytest.raises(InvalidInputError):
        parse_exact(text)


def test_equal_arguments_have_one_digest_and_long_ids_keep_every_digit():
    assert digest(parse_exact('{"a": 10.0, "b": 1e2}')) == digest(parse_exact('{"b": 100, "a": 10}'))
    assert digest(parse_exact("9007199254740993")) != digest(parse_exact("9007199254740992"))
    assert digest(parse_exact("1")) != digest(parse_exact("true"))
    assert parse_exact("123456789012345678901234567890.0") == 123456789012345678901234567890


@seeded
@given(values)
def test_the_canonical_form_survives_being_stored(value):
    canonical = parse_exact(json.dumps(value))
    stored = msgspec.json.encode(canonical)
    assert digest(msgspec.json.decode(stored)) == digest(parse_exact(stored)) == digest(canonical)


@seeded
@given(st.text(st.sampled_from('[]{}",:\\ud83 0e9-NaN\x00\ud800')) | values.map(json.dumps))
def test_any_answer_becomes_json_that_a_strict_reader_accepts(text):
    repaired = to_json(parse_leniently(text))
    assert msgspec.json.decode(repaired.encode()) == json.loads(repaired)


@seeded
@given(st.text(min_size=1, max_size=5), st.integers(1, 40_000))
def test_a_result_is_bounded_whatever_its_escapes_cost(piece, times):
    whole = to_json(piece * times).encode()
    shown = bytes(bounded(whole))
    assert len(shown) <= MAX_RESULT_BYTES
    assert shown == whole or whole.decode().startswith(json.loads(shown)["start"])


def test_a_schema_refuses_unlisted_fields_at_any_depth_unless_it_allows_them():
    line = {"type": "object", "properties": {"sku": {"type": "string"}}}
    schema = {
        "properties": {"lines": {"type": "array", "items": line}, "notes": {"type": "object"}},
        "allOf": [{"properties": {"id": {"type": "integer"}}}],
    }
    is_valid = compile_schema(schema).is_valid
    assert is_valid({"id": 2**70, "lines": [{"sku": "a"}], "notes": {"any": 1}})
    assert not is_valid({"admin": True})
    assert not is_valid({"lines": [{"sku": "a", "price": 0}]})
    assert compile_schema({**schema, "additionalProperties": True}).is_valid({"admin": True})


def test_a_schema_never_fetches_a_reference(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(ValueError, match="not a valid JSON Schema"):
        compile_schema({"properties": {"a": {"$ref": (tmp_path / "other.json").as_uri()}}})
