import json
import os
import re
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.redaction import MASK, Redactor, is_masked
from checkrein.redaction.redactor import _Reading
from checkrein.text.cuts import start_of
from checkrein_executor import results

KEY = bytes(range(32))
REDACTOR = Redactor(
    KEY,
    values=['c0nf/ig"ured+key', "short"],
    fields=["date_of_birth", "address", "name"],
    patterns={"badge": r"EMP-\d{6}", "plate": r"^[A-Z]{2}-\d{3}$"},
)

PERSONAL = [
    ("email", "jane.o'neil+shop@mail.example.co.uk"),
    ("email", "josé.müller@bücher.de"),
    ("card", "4111111111111111"),
    ("card", "4111 1111 1111 1111"),
    ("card", "5555-5555-5555-4444"),
    ("card", "3782 822463 10005"),
    ("card", "6205500000000000004"),
    ("card", "6205 5000 0000 0000 004"),
    ("iban", "DE89370400440532013000"),
    ("iban", "GB82 WEST 1234 5698 7654 32"),
    ("iban", "be68 5390 0754 7034"),
    ("national_id", "11010519491231002X"),
    ("phone", "13812345678"),
    ("phone", "138-1234-5678"),
    ("phone", "+86 138 1234 5678"),
    ("phone", "+44 (0)20 7946 0958"),
    ("phone", "(415) 555-0132"),
    ("phone", "415.555.0132"),
    ("phone", "010-62345678"),
    ("secret", "sk-proj-" + "a1B2" * 6),
    ("secret", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("secret", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
    ("secret", 'c0nf/ig"ured+key'),
    ("badge", "EMP-004711"),
]
READABLE = [
    "#W2378156",
    "order 4111111111111111",
    "订单号：13812345678",
    "My order number is 13812345678",
    "GET /orders/13812345678",
    "**Order:** 13812345678 <orderId>13812345678</orderId>",
    "112-1234567-1234567",
    "028-1234567-1234567",
    "4111111111111112",
    "9223372036854775807",
    "1541815603606036480",
    "1798761600000",
    "0.4111111111111111",
    "+12345678.90",
    "1,234,567.89 EUR",
    "2027-01-04T14:21:29.123456+08:00",
    "01-02-2027 10:30",
    "550e8400-0123-4567-8901-446655440000",
    "ab4111111111111111cd13812345678ef",
    "110105194912310021",
    "192.168.100.200",
    "left-pad@1.3.0",
    "The token is invalid, and the password is wrong. Basic information follows.",
    '{"order_id": 4111111111111111, "userId": 13812345678, "amount": 13812345678, "tokens": 20, "password": null}',
]


def full_width(text):
    return "".join(chr(ord(each) + 0xFEE0) if "!" <= each <= "~" else each for each in text)


def mask(kind, value):
    return f"[{kind}:{REDACTOR.pseudonym(value)}]"


def record(known=None, **data):
    return json.loads(REDACTOR.record(json.dumps(data, ensure_ascii=False).encode(), [] if known is None else known))


@pytest.mark.parametrize(("kind", "value"), PERSONAL)
def test_a_value_gets_the_same_mask_however_it_is_wrapped(kind, value):
    masked = mask(kind, value)

    for prose in ("{}", "Use {}.", "one\n{}\ntwo", "请联系{}谢谢", "7,{},8"):
        assert REDACTOR.text(prose.format(value)) == prose.format(masked)
        assert record(content=prose.format(value)) == {"content": prose.format(masked)}
        nested = json.dumps({"note": json.dumps([prose.format(value)])})
        assert json.loads(json.loads(record(content=nested)["content"])["note"]) == [prose.format(masked)]
        assert masked in record(content=f"It said: {nested}")["content"]
        assert masked in record(content=nested[:-2])["content"]
    assert record(content=f"是{full_width(value)}。") == {"content": f"是{masked}。"}
    assert record(url=f"/find?q={quote(value, safe='')}&page=2") == {"url": f"/find?q={masked}&page=2"}
    assert record(result={value: 1}) == {"result": {masked: 1}}
    assert REDACTOR.text(masked) == masked


@pytest.mark.parametrize("text", READABLE)
def test_ids_amounts_and_times_stay_readable(text):
    assert REDACTOR.text(text) == text
    assert record(content=text) == {"content": text}


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Authorization: Bearer abc.DEF-123", "abc.DEF-123"),
        ("sent Basic dXNlcjpwYXNz to it", "dXNlcjpwYXNz"),
        ("postgresql://app:s3cr:et@db/shop", "s3cr:et"),
        ("GET /x?api_key=abcdef&page=2", "abcdef"),
        ("KeyError: {'client_secret': 'two words'}", "words"),
        ("my password is hunter2.", "hunter2"),
        ("我的密码是abc123请保密", "abc123"),
        ("密码：hunter", "hunter"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\nabcd\n-----END RSA PRIVATE KEY-----", "abcd"),
        ('{"phone": 5551234567}', "5551234567"),
        ('{"card_number": "4111111111111112"}', "4111111111111112"),
        ('{"payment_method_id": "4111111111111111"}', "4111111111111111"),
        ("4111 1111 1111 1111 123", "1111"),
        ("1234 4111 1111 1111 1111", "1111"),
        ("4111\u200b1111\u200b1111\u200b1111", "1111"),
        ("Date of birth: 3 May 1980", "1980"),
        ('{"a": "x@example.com", "a": "second"}', "example"),
        ('{"car": "AB-123"}', "AB-123"),
        ("- **Password:** hunter", "hunter"),
        ("- **Date of birth**: 3 May 1980", "1980"),
        ("**Phone:** 5551234567", "5551234567"),
        ("<login><userPassword>two words</userPassword></login>", "words"),
        ("<address>1 Elm Road, Leeds</address>", "Leeds"),
        ("User(address=Place(street='1 Elm Road', zip=80279), total=7)", "Elm"),
        ("Cookie: theme=dark; session=abcdef123456", "abcdef"),
        ('{"api_keys": ["abcdef"], "access_token": {"value": "abcdef"}, "pwd": "abcdef"}', "abcdef"),
        ("<a>jane&#64;example.com</a>", "jane"),
        ("卡号6222 0212 3456 7890 123", "123"),
        ("KeyError in {'address': {'lines': ['1 Elm Road'], 'zip': 80279}, 'total': 7}", "Elm"),
        ('The service answered 400. {"address": {"lines": [], "zip": 80279}}', "80279"),
        ('Result: {"name": ["Jane", "Do', "Do"),
        ("写给张三@example.com", "张三"),
    ],
)
def test_a_value_is_known_by_its_surroundings(text, secret):
    for masked in (REDACTOR.text(text), record(content=text)["content"]):
        assert is_masked(masked)
        assert secret not in MASK.sub("", masked)
        assert REDACTOR.text(masked) == masked


def test_a_card_that_comes_as_a_number_is_masked_and_other_numbers_keep_every_digit():
    document = b'{"a": [4111111111111111, 4111111111111111.0], "b": 123456789012345678901234567890, "c": 1.50}'
    card = mask("card", "4111111111111111")

    assert REDACTOR.json(document).decode() == document.decode().replace("4111111111111111.0", f'"{card}.0"').replace(
        "4111111111111111", f'"{card}"'
    )


def test_a_principal_is_readable_only_where_a_record_names_one():
    name = "maria@example.com"

    masked = record(approver=name, comment=name, arguments={"approver": name})

    assert masked == {"approver": name, "comment": mask("email", name), "arguments": {"approver": mask("email", name)}}


def test_a_sensitive_field_is_masked_whole_and_from_then_on_wherever_its_value_stands():
    known, arguments = [], json.dumps({"dateOfBirth": "3 May 1980", "address": {"zip": 80279, "floor": 2}, "item": 7})

    first = record(known, content="Born 3 MAY 1980, I see.", calls=[{"name": "find", "arguments": arguments}])
    later = record(known, comment="80279, not 1802790", name="order")

    born, zip_code = mask("sensitive", "3 May 1980"), mask("sensitive", "80279")
    assert first["content"] == f"Born {born}, I see."
    assert first["calls"][0]["name"] == "find"
    assert json.loads(first["calls"][0]["arguments"]) == {
        "dateOfBirth": born,
        "address": {"zip": zip_code, "floor": mask("sensitive", "2")},
        "item": 7,
    }
    assert later == {"comment": f"{zip_code}, not 1802790", "name": "order"}


def test_an_object_in_prose_is_masked_up_to_its_end_and_remembered():
    known = []

    masked = record(known, message="Bad: {'address': {'city': 'Leeds', 'flat': None}, 'total': 7} from Leeds")

    city = mask("sensitive", "Leeds")
    assert masked == {"message": f"Bad: {{'address': {{'city': '{city}', 'flat': None}}, 'total': 7}} from {city}"}


@pytest.mark.parametrize(
    ("kind", "value"), [each for each in PERSONAL if '"' not in each[1] and " 5390" not in each[1]]
)
def test_a_text_is_never_cut_in_the_middle_of_a_value(kind, value):
    for before in ("Write to ", '{"to":"', "请联系"):
        text = f"{before}{value}, and more"
        for length in range(len(before), len(before + value) + 1):
            assert start_of(text, length).strip() in (before.strip(), "Write")


def test_the_pages_of_a_long_result_part_no_value_from_its_name_and_lose_nothing():
    people = [{"to": f"person{number}@example.com", "name": f"Jané Doe, no. {number}"} for number in range(40)]
    whole, pages, offset = json.dumps(people, ensure_ascii=False, separators=(",", ":")).encode(), [], 0
    while offset < len(whole):
        offset, page = json.loads(results._part(whole, offset, 333, lambda text, end: [end, text]))
        pages.append(page)

    assert "".join(pages).encode() == whole
    assert [page for page in pages if re.search("person|example|Doe|no\\.", record(result=page)["result"])] == []


def test_a_run_remembers_a_bounded_amount():
    known = []

    masked = record(known, result=[{"name": f"person {number}"} for number in range(1000)])

    assert "person" not in json.dumps(masked)
    assert len(known) == 200


@pytest.mark.parametrize(
    "spellings",
    [
        ("Jane@Example.com", " jane@example.com"),
        ("13812345678", "+86 138-1234-5678", "008613812345678", full_width("13812345678")),
        ("(415) 555-0132", "+1 415 555 0132", "1-415-555-0132", "4155550132"),
        ("GB82 WEST 1234 5698 7654 32", "gb82west12345698765432"),
    ],
)
def test_a_pseudonym_follows_the_value_and_the_key(spellings):
    assert len({REDACTOR.pseudonym(each) for each in spellings}) == 1
    assert Redactor(KEY).pseudonym(spellings[0]) == REDACTOR.pseudonym(spellings[0])
    assert Redactor().pseudonym(spellings[0]) != REDACTOR.pseudonym(spellings[0])


PIECES = st.sampled_from([*"\\\"'{}[]:, \n%@", "\\u", "\\ud83d", "😀", "password", "name", *(v for _, v in PERSONAL)])
TEXTS = st.lists(PIECES | st.text(max_size=3), max_size=8).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3) | inner.map(json.dumps),
    max_leaves=8,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(VALUES, TEXTS)
def test_json_stays_json_and_no_neighbour_hides_an_address(value, text):
    masked = record(result=[value, f"{text} planted@example.com {text}"])

    assert len(masked["result"]) == 2
    assert "planted" not in masked["result"][1]


# With an anchored pattern, as REDACTOR has, no text is plain.
SKIMMING = Redactor(KEY, fields=["address"], patterns={"badge": r"EMP-\d{6}"})
NAMES = st.sampled_from(
    ["id", "to", "phones", "card_no", "password", "password ", "token", "address", "身份证", "a\nb"]
)
LEAVES = st.sampled_from([7, 5551234567, 4111111111111112, None, "plain", "[5551234567]", *(v for _, v in PERSONAL)])
TREES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4), max_leaves=10
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TREES, st.sampled_from([{}, {"indent": 2}, {"separators": (",", ":")}]), st.integers(0, 20))
def test_passing_over_plain_parts_masks_all_that_reading_each_value_does(tree, layout, cut):
    document = json.dumps(["a@example.com", tree], ensure_ascii=False, **layout)[: -cut or None]

    with patch.object(_Reading, "may_skip", return_value=False):
        thorough = SKIMMING.text(document)
    assert SKIMMING.text(document) == thorough


def test_a_list_gives_its_name_to_each_item():
    assert SKIMMING.text('{"phones": [12, 5551234567]}') == f'{{"phones": [12, "{mask("phone", "5551234567")}"]}}'


def test_the_retail_database_loses_every_email_and_no_id():
    if not (folder := os.environ.get("CHECKREIN_TEST_DATA")):
        pytest.skip("CHECKREIN_TEST_DATA is not set")
    original = (Path(folder) / "tau2-retail/db.json").read_text()
    emails = [user["email"] for user in json.loads(original)["users"].values()]

    masked = Redactor(KEY).json(original.encode()).decode()

    assert len(emails) == 500
    assert masked == re.sub(r'[^"]+@[^"]+', lambda email: mask("email", email[0]), original)
    assert all(mask("email", email) in masked for email in emails)
