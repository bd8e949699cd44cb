"""Whether stored bytes speak of a subject: by one of its values, however it is spelt, or by that value's pseudonym."""

from collections.abc import Iterable

import re2

from checkrein.redaction import folding
from checkrein.redaction.folding import comparable
from checkrein.redaction.masks import essence, is_grouped

# So C12 is not found in C123, nor jane@example.com in mary.jane@example.com.
_BEFORE = r"(?:^|[^\w.+'-]|(?:^|\W)[.+'-]+)"
_AFTER = r"(?:$|[^\w.@-]|[.@-]+(?:$|[^\w.@-]))"
_NEEDS_FOLDING = re2.compile(folding.HINT.encode())


class Mentions:
    def __init__(self, values: Iterable[str], pseudonyms: Iterable[str]) -> None:
        spellings, masks = "|".join(map(_spellings, values)), "|".join(pseudonyms)
        self._pattern = re2.compile(rf"(?i){_BEFORE}(?:{spellings}){_AFTER}|:(?:{masks})\]".encode())

    def occur_in(self, data: bytes) -> bool:
        if self._pattern.search(data):
            return True
        if not _NEEDS_FOLDING.search(data):
            return False
        return bool(self._pattern.search(comparable(data.decode(errors="replace")).encode(errors="replace")))


def _spellings(value: str) -> str:
    if is_grouped(comparable(value).strip()):
        return r"(?:(?:\+|00)?(?:86|1)[ ().-]{0,2})?" + "[ ().-]{0,2}".join(essence(value))
    return str(re2.escape(essence(value))).replace(r"\"", r'\\*"')
