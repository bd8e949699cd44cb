"""Email addresses, card numbers, IBANs, phone numbers and Chinese ID numbers.

Order ids, amounts and timestamps are made of digits too. A number is taken for personal only if it has the right
prefix, length and checksum, and the word before it does not say that it is something else.
"""

import re
from collections.abc import Callable

from checkrein.redaction.finders import Finder, Found, matching

_LETTER = r"a-zA-Z\xc0-\u024f\u0370-\u052f"
_LOCAL = rf"{_LETTER}\d._%+'-"
_HAN = r"[\u4e00-\u9fff]"
_EMAIL = (
    rf"(?<![{_LOCAL}])[.'+-]*+(?=((?:[{_LOCAL}]++|{_HAN}{{1,8}}+)@"
    rf"(?:(?:[{_LETTER}\d-]++\.)+[{_LETTER}]{{2,}}|{_HAN}{{1,20}}+\.(?:[a-z]{{2,}}|中国|公司|网络))))"
)

_ISSUED = re.compile(
    r"(?:4\d|5[0-8]|2[2-7]|35|6\d)\d{14}|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}|62\d{15,17}",
)
_ID_WEIGHTS = (7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")
_LABEL_CHARACTERS = 40

_BEFORE_VALUE = r"(?: is)?[\s\"':=#*`>\[(/_是为号码-]{0,8}$"
_BUSINESS = (
    r"(?i:(?<![a-z])(?:order|ord|invoice|item|product|sku|ticket|tracking|transaction|amount|total|price|balance)s?"
    r"(?:[ _-]?(?:ids?|no\.?|number|cents))?)|订单|单号|流水|编号|金额"
)
_OTHER = r"(?i:(?<![a-z])(?:ids?|ref|reference|time|timestamp|offset|bytes|micros))|[a-z]Ids?|_at"
_BUSINESS_LABEL = re.compile(f"(?:{_BUSINESS}){_BEFORE_VALUE}")
_OTHER_LABEL = re.compile(f"(?:{_BUSINESS}|{_OTHER}){_BEFORE_VALUE}")
_PERSONAL_LABEL = re.compile(rf"(?i:card|payment.?method|phone|mobile|caller|wechat)\w{{0,4}}{_BEFORE_VALUE}")

_PHONE_WORDS = r"phone|mobile|\btel|\bcell|\bfax|msisdn|whatsapp|电话|手机"
_CARD_WORDS = r"card|\bpan|\bvisa|卡号"
_AFTER_WORD = r"s?(?:[ _-]?(?:number|num|no\.?)s?)?(?: is)?[\s\"':=#*>是为号码]{0,6}"


def _digits(text: str) -> str:
    return text.encode().translate(None, b" ().+-").decode()


def _passes_luhn(digits: str) -> bool:
    summands = digits[::-2].encode() + digits[-2::-2].encode().translate(_DOUBLED)
    return (sum(summands) - ord("0") * len(digits)) % 10 == 0


def _is_called(label: re.Pattern[str], match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - _LABEL_CHARACTERS) : match.start()]
    return label.search(before) is not None and not _PERSONAL_LABEL.search(before)


def _is_card(match: re.Match[str]) -> bool:
    digits = _digits(match[1])
    return bool(_ISSUED.fullmatch(digits)) and _passes_luhn(digits) and not _is_called(_OTHER_LABEL, match)


def _is_phone(match: re.Match[str]) -> bool:
    return 10 <= len(_digits(match[1])) <= 15 and not _is_called(_OTHER_LABEL, match)


def _is_international(match: re.Match[str]) -> bool:
    is_amount = re.fullmatch(r"\+[\d ]+\.\d\d?", match[1]) or _is_called(_BUSINESS_LABEL, match)
    return len(_digits(match[1])) >= 8 and not is_amount


def _is_chinese_id(match: re.Match[str]) -> bool:
    number = _digits(match[1]).upper()
    total = sum(int(digit) * weight for digit, weight in zip(number, _ID_WEIGHTS, strict=False))
    return "10X98765432"[total % 11] == number[17] and not _is_called(_BUSINESS_LABEL, match)


def _number(kind: str, form: str, check: Callable[[re.Match[str]], bool], *, apart: bool = False) -> Finder:
    """A number that is no part of a word or a fraction. One that stands `apart` is no group of a longer id either."""
    before, after = (r"(?<![\da-fA-F]-)", r"(?!-\w)") if apart else ("", "")
    pattern = rf"(?=[\d(+])(?<![a-zA-Z\d])(?<!\d\.){before}(?=({form})(?![a-zA-Z\d]|\.(?!0\b)\d){after})"
    return Finder(kind, rf"(?:^|[^a-zA-Z\d.]|(?:^|\D)\.)(?:{form})(?:$|[^a-zA-Z\d])", matching(pattern, check))


def _labelled(kind: str, words: str, form: str) -> Finder:
    pattern = rf"(?i)(?:{words}){_AFTER_WORD}({form})"
    # Each item of a list has the list's name for its label, however far from that it stands.
    hint = rf"(?i)(?:{words})[^\d]{{0,24}}(?:{form}|\[)"
    return Finder(kind, hint, matching(rf"{pattern}(?![a-z\d])"), labelled=True)


_IBAN_FORM = r"[a-zA-Z]{2}\d\d(?:[ -]?[a-zA-Z\d]{4}){2,7}(?:[ -]?[a-zA-Z\d]{1,4})"
_IBAN_COUNTRIES = {
    country: length
    for length, countries in {
        15: "NO",
        16: "BE",
        18: "DK FI FK FO GL NL SD",
        19: "MK SI",
        20: "AT BA EE KZ LT LU MN XK",
        21: "CH HR LI LV",
        22: "BG BH CR DE GB GE IE ME RS VA",
        23: "AE GI IL IQ OM SO TL",
        24: "AD CZ ES MD PK RO SA SE SK TN VG",
        25: "LY PT ST",
        26: "IS TR",
        27: "BI DJ FR GR IT MC MR SM",
        28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
        29: "BR EG PS QA UA",
        30: "JO KW MU YE",
        31: "MT SC",
        32: "LC",
        33: "RU",
    }.items()
    for country in countries.split()
}
_IBAN = re.compile(rf"(?<![a-zA-Z\d])(?=({_IBAN_FORM}))", re.ASCII)


def _find_ibans(text: str, _: int) -> Found:
    """Its country says how long an IBAN is, and so where it ends when words follow it."""
    for match in _IBAN.finditer(text):
        written, length = match[1], _IBAN_COUNTRIES.get(match[1][:2].upper(), 99)
        if len(written) < length:
            continue
        places = [place for place, character in enumerate(written) if character not in " -"][:length]
        if len(places) == length and not written[places[-1] + 1 : places[-1] + 2].isalnum():
            rearranged = (written[place] for place in (*places[4:], *places[:4]))
            if int("".join(str(int(character, 36)) for character in rearranged)) % 97 == 1:
                yield match.start(), match.start() + places[-1] + 1


_BIRTHDAY = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_FOUR_GROUPS = r"[2-6]\d{3}(?:[ .-]{1,3}\d{4}){3}"

FINDERS = (
    Finder("email", "@", matching(_EMAIL)),
    Finder("iban", rf"(?i)(?:^|[^a-z\d])(?:{'|'.join(_IBAN_COUNTRIES)})\d\d(?:[ -]?[a-z\d]){{11}}", _find_ibans),
    _number("national_id", rf"[1-8]\d{{5}}[ -]?{_BIRTHDAY}[ -]?\d{{3}}[\dxX]", _is_chinese_id),
    _number("card", rf"[2-6]\d{{13,18}}|3\d{{3}}[ -]\d{{6}}[ -]\d{{4,5}}|{_FOUR_GROUPS}", _is_card),
    _number("card", r"[3-6]\d{3}(?:[ -]\d{4}){2,3}[ -]\d{1,3}|62\d{4}[ -]\d{13}", _is_card),
    _number("phone", r"(?:(?:00)?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}", _is_phone),
    _number("phone", r"\(?\+[1-9](?:[ ().-]{0,2}\d){7,14}", _is_international),
    _number("phone", r"(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}", _is_phone, apart=True),
    _number("phone", r"(?:0\d{1,4}[ -]|\(0\d{1,4}\) ?)\d{3,8}(?:[ -]\d{3,4})?", _is_phone, apart=True),
    _number("phone", r"0[1-9](?: \d\d){4}|0[1-9](?:\.\d\d){4}", _is_phone, apart=True),
    _labelled("phone", _PHONE_WORDS, r"\(?\+?\d(?:[ ().-]{0,2}\d){6,14}"),
    _labelled("card", _CARD_WORDS, r"(?:\d{13,19}|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3}\b)?)"),
    _labelled("national_id", "身份证", r"\d{15}(?:\d\d[\dx])?"),
)
