"""Cuts text into the terms by which it is matched. A query and a document are cut alike."""

import re
import unicodedata

from Stemmer import Stemmer

# Han, kana, Hangul, Thai, Lao, Burmese and Khmer, in which spaces do not part the words.
_UNSPACED = (
    "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
)
# The scripts of India write vowels as marks, which `\w` does not take for parts of a word.
_INDIC = "\u0900-\u0963\u0971-\u0dff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([{_INDIC}]+|[^\W\d_{_UNSPACED}{_INDIC}]+|\d+)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")
_FUNCTION_WORDS = frozenset(
    """
    a about also am an and any are as at be been being but by can could d did do does for from had has have he her here
    him his how i if in into is it its just ll m may me might must my of on or our please re s shall she should so some
    such t than that the their them then there these they this those to us ve very was we were what when where which
    while who whom whose why will with would you your
    的 了 吗 呢 吧 啊 我 你 您 请 是 在 和 把 这 那
    """.split()  # noqa: SIM905 - As a list, it would take a line for each word.
)
_english = Stemmer("english")


def terms(text: str) -> list[str]:
    """Stems of words, with names such as getOrder and get_order taken apart. Letter case and accents do not count.

    Chinese and its like give each sign and each pair of neighbours, which finds their words without a dictionary.
    """
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    found: list[str] = []
    for signs, word in _RUN.findall(_HUMP.sub(" ", plain).casefold()):
        found += [word] if word else [*signs, *map(str.__add__, signs, signs[1:], strict=False)]
    stems: list[str] = _english.stemWords([term for term in found if term not in _FUNCTION_WORDS])
    return stems
