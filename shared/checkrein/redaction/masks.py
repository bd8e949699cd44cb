"""A mask, such as `[email:5f0c1e7a9b3d2c48]`, says what kind of value stood there, and holds its keyed pseudonym.

The pseudonym depends on the value alone: not on its kind, its case, or how its digits are grouped. A mask needs no
escaping, so it reads the same at any depth of JSON.
"""

import re
from hashlib import blake2b

from checkrein.redaction.folding import comparable

MASK = re.compile(r"\[(?P<kind>[a-z][a-z0-9_]{0,31}):(?P<pseudonym>[0-9a-f]{16})\]")

_GROUPED = re.compile(r"(?a)(?:[a-z]{2}\d\d[a-z\d -]{11,40}|(?=\D{0,3}\d)[\d ()+.-]{7,40}x?)")
_SEPARATORS = str.maketrans("", "", " ()+.-")
# Chinese and North American numbers are as often written without their country's code as with it.
_COUNTRY_CODE = re.compile(r"^(?:\(?(?:\+|00)?86\)?(?=[ -]?1(?:[ -]?\d){10}$)|\+1|1(?=[ .-]\(?\d{3}\b))")


def is_masked(value: object) -> bool:
    """Whether any part of a value from a record has been replaced by a mask."""
    if isinstance(value, dict):
        return any(map(is_masked, (*value, *value.values())))
    if isinstance(value, list):
        return any(map(is_masked, value))
    return isinstance(value, str) and MASK.search(value) is not None


def is_grouped(text: str) -> bool:
    """Whether this comparable text is a number or an IBAN, which people group as they like."""
    return _GROUPED.fullmatch(text) is not None


def essence(value: str) -> str:
    """What all the ways of writing a value have in common."""
    text = comparable(value).strip()
    if not is_grouped(text):
        return text
    return _COUNTRY_CODE.sub("", text).translate(_SEPARATORS)


def pseudonym(key: bytes, value: str) -> str:
    return blake2b(essence(value).encode(errors="replace"), key=key, digest_size=8).hexdigest()
