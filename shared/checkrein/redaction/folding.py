"""Text as a reader would take it: with escapes resolved, full-width forms made plain and invisible characters gone."""

import re
from bisect import bisect_right

HINT = (
    r"(?i)\\[^\"]|%[0-9a-f]{2}|&#|[\x00\x{a0}\x{ad}\x{2007}-\x{2015}\x{202f}\x{2060}\x{2212}\x{3000}\x{feff}"
    r"\x{ff0b}\x{ff0d}-\x{ff19}\x{ff1d}\x{ff20}-\x{ff5e}]"
)
"""Matches wherever folding could bring a value to light."""

_ENCODED = re.compile(
    r"\\++(?:u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\++u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|u(?P<code>[0-9a-fA-F]{4})|x(?P<byte>[0-9a-fA-F]{2})|(?P<letter>[bfnrt\"'/]))?"
    r"|%(?:25)?(?P<percent>(?i:0[9ad]|2[0-9a-f]|3[a-f]|[46]0|[57][b-f]"
    r"|[cd][0-9a-f]%[89ab][0-9a-f]|e[0-9a-f](?:%[89ab][0-9a-f]){2}))"
    r"|&#(?:(?P<decimal>[0-9]{2,5})|[xX](?P<entity>[0-9a-fA-F]{2,4}));"
    r"|[\x00\xad\u200b-\u200f\u2060\ufeff]"
)
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_INVISIBLE = frozenset("\x00\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")
_PLAIN = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys((0xA0, *range(0x2007, 0x200B), 0x202F, 0x3000), ord(" ")),
    **dict.fromkeys((*range(0x2010, 0x2016), 0x2212), ord("-")),
    0x130: ord("I"),  # The one letter that grows in lower case.
}


class Folded:
    """`text` is the folded text, and `origin` leads from a place in it back to the one that it came from."""

    def __init__(self, original: str) -> None:
        self._places, self._shifts = [0], [0]
        self.text = _ENCODED.sub(self._resolve, original)
        if not self.text.isascii():
            self.text = self.text.translate(_PLAIN)

    def origin(self, place: int) -> int:
        return place + self._shifts[bisect_right(self._places, place) - 1]

    def _resolve(self, match: re.Match[str]) -> str:
        character = _character(match)
        character = "" if character in _INVISIBLE else character
        self._places.append(match.start() - self._shifts[-1] + len(character))
        self._shifts.append(match.end() - self._places[-1])
        return character


def comparable(text: str) -> str:
    return Folded(text).text.lower()


def _character(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "low":
            return bytes.fromhex(match["high"] + match["low"]).decode("utf-16-be")
        case "decimal":
            return chr(int(match["decimal"]))
        case "code" | "byte" | "entity":
            return chr(int(match[match.lastgroup], 16))
        case "letter":
            return _CONTROLS.get(match["letter"], match["letter"])
        case "percent":
            return bytes.fromhex(match["percent"].replace("%", "")).decode(errors="replace")[0]
    return match[0][0]
