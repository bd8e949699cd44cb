"""Finds what must be masked, and masks it.

One pass of RE2 says which finders have any chance with a text. For most texts that is none, and all that they cost.
"""

import re
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import re2

from checkrein.redaction import credentials, documents, folding, masks, personal
from checkrein.redaction.documents import Field
from checkrein.redaction.finders import Finder, by_pattern, by_value
from checkrein.redaction.folding import Folded, comparable

MIN_SECRET_CHARACTERS = 8
MIN_REMEMBERED_CHARACTERS = 4
MAX_REMEMBERED_CHARACTERS = 20_000
MAX_REMEMBERED_VALUES = 200
MAX_NESTED_DOCUMENTS = 6
MAX_NAME_CHARACTERS = 64

_NAMES = frozenset({"requester", "approver", "principal", "by", "tool"})
"""The fields of a record that name a principal or a tool."""
_WORDS = frozenset(
    {"", "agent", "model", "tools", "roles", "approvers", "role", "type", "purpose", "outcome", "code", "level"}
    | {"id", "call_id", "tool_call_id", "approval_id", "parent_call", "continues", "child", "policy", "version"}
)
"""The fields that hold our own words and ids, and "" for our keys. No remembered value may hide those."""
_FOREIGN = frozenset({"arguments", "result", "context", "facts", "output"})
"""The fields of a record under which a tool, a model or a caller has chosen the names."""
_WORD_START = r"(?<![a-z\d_])"
_ALSO_THINGS = ("authorization", "token")
"""As an object, one of these is a payment's authorization or a stored card, with ids and amounts."""

_Span = tuple[int, int, Finder | None]
"""Where a value starts and ends, and what found it. A mask has no finder."""


class Redactor:
    """Without a `key` it makes one up, so that its pseudonyms match nobody else's.

    Where a method takes `known`, that is what `record` has remembered for a run, and is masked too.
    """

    def __init__(
        self,
        key: bytes | None = None,
        *,
        values: Iterable[str] = (),
        fields: Collection[str] = (),
        patterns: Mapping[str, str] = {},
    ) -> None:
        self._key = key or secrets.token_bytes(32)
        self._finders = [*personal.FINDERS, *credentials.FINDERS, *(by_pattern(*each) for each in patterns.items())]
        if wanted := {comparable(value) for value in values if len(value) >= MIN_SECRET_CHARACTERS}:
            self._finders.append(by_value("secret", wanted))
        self._secret_name = re.compile(rf"(?i)(?:{credentials.SECRET_NAMES})\Z")
        self._sensitive_name = re.compile(rf"(?i)(?:{credentials.spellings(fields) or '(?!)'})\Z")
        if fields:
            names, unquoted = credentials.spellings(fields), r"(?![\s\[{])[^\n\"',;&}。]*[^\s\"',;&}。.]"
            self._finders.append(credentials.by_name("sensitive", names, start=_WORD_START, unquoted=unquoted))
            self._finders.append(credentials.beneath_name("sensitive", names, start=_WORD_START))
        options = re2.Options()
        options.max_mem = 64 * 1024 * 1024
        self._hints = re2.Set.SearchSet(options)
        for hint in (*(finder.hint for finder in self._finders), folding.HINT):
            self._hints.Add(hint)
        self._hints.Compile()

    def text(self, text: str, known: Sequence[str] = ()) -> str:
        """Mask a text. If it is JSON, it stays JSON."""
        if not known and self._is_plain(text.encode(errors="replace")):
            return text
        return self._mask(text, "", list(known))

    def json(self, document: bytes, known: Sequence[str] = ()) -> bytes:
        """Mask valid JSON, which stays valid. A masked number becomes a string."""
        return self._mask_json(document, Field(), list(known))

    def record(self, data: bytes, known: list[str]) -> bytes:
        """Mask a record's data but for principals and tools, and add to `known` what only a name gave away."""
        return self._mask_json(data, Field(own=True), known)

    def field(self, name: str, text: str, known: list[str]) -> str:
        """Mask the value of a header or an attribute, whose name may say that it is secret. Adds to `known`."""
        return self._mask(text, name, known)

    def pseudonym(self, value: str) -> str:
        """What the masks for this value hold."""
        return masks.pseudonym(self._key, value)

    def _is_plain(self, text: bytes) -> bool:
        hinted, needs_folding = self._hints.Match(text), [len(self._finders)]
        if hinted == needs_folding:
            hinted = self._hints.Match(Folded(text.decode(errors="replace")).text.encode(errors="replace"))
        return hinted in (None, needs_folding)

    def _mask_json(self, document: bytes, root: Field, known: list[str]) -> bytes:
        if not known and self._is_plain(document):
            return document
        return self._mask(document.decode(errors="replace"), root, known).encode(errors="replace")

    def _mask(self, text: str, root: Field | str, known: list[str]) -> str:
        """A value may stand in prose ahead of the field that gives it away. The text is then read a second time."""
        first = _Reading(self, _among(known, text))
        masked = first.read(text, root)
        if not (news := [value for value in first.learned if value not in known]):
            return masked
        remember(known, news)
        return _Reading(self, _among(known, text), first.searched).read(text, root)


@dataclass(slots=True)
class _Reading:
    redactor: Redactor
    known: list[Finder]
    searched: dict[tuple[str, str], tuple[Folded, list[_Span]]] = field(default_factory=dict)
    """What was found in each value, by its label. A second reading only has to look for what is known."""
    learned: dict[str, None] = field(default_factory=dict)
    nesting: int = 0

    def read(self, text: str, root: Field | str) -> str:
        """`root` is where a JSON document stands, or the name of any other text."""
        if isinstance(root, str):
            return self.change(text, self.enter(Field(), root))
        return documents.rewrite(text, root, self)

    def enter(self, parent: Field, name: str) -> Field:
        name, kind = name[-MAX_NAME_CHARACTERS:], parent.kind
        if kind == "secret" and parent.name.lower().endswith(_ALSO_THINGS) and name.lower() != "value":
            kind = None
        if self.redactor._secret_name.search(name):
            kind = "secret"
        elif not parent.own and self.redactor._sensitive_name.match(name):
            kind = "sensitive"
        return Field(name, parent.depth + 1, kind, parent.own and name not in _FOREIGN)

    def may_skip(self, part: str, place: Field) -> bool:
        return not (place.kind or self.known) and self.redactor._is_plain(part.encode(errors="replace"))

    def change(self, value: str, place: Field) -> str:
        if place.kind and value and not masks.MASK.fullmatch(value):
            self.learned[comparable(value).strip()] = None
            return self._mask_for(place.kind, value)
        if place.own and place.depth == 1 and place.name in _NAMES:
            return value
        if self.nesting < MAX_NESTED_DOCUMENTS and documents.is_document(value):
            self.nesting += 1
            value = self.read(value, Field(place.name))
            self.nesting -= 1
            return value
        is_namesake = place.own and self.redactor._sensitive_name.match(place.name)
        known = [] if place.own and place.name in _WORDS else self.known
        return self._prose(value, f"{place.name}: " if place.name and not is_namesake else "", known)

    def _prose(self, value: str, label: str, known: list[Finder]) -> str:
        hinted = self.redactor._hints.Match((label + value).encode(errors="replace"))
        if not (hinted or known):
            return value
        if (label, value) not in self.searched:
            self.searched[label, value] = self._search(value, label, hinted)
        folded, found = self.searched[label, value]
        text, start = label + folded.text, len(label)
        pieces: list[str] = []
        done = 0
        for begin, end, finder in _merged([*found, *_spans(known, text, start)]):
            if finder.labelled and (not text[begin:end].isalpha() or text[begin - 1] in "\"'"):
                self.learned[text[begin:end].lower()] = None
            pieces += value[done : folded.origin(begin - start)], self._mask_for(finder.kind, text[begin:end])
            done = folded.origin(end - start)
        return "".join(pieces) + value[done:]

    def _search(self, value: str, label: str, hinted: list[int] | None) -> tuple[Folded, list[_Span]]:
        finders, folded = self.redactor._finders, Folded(value)
        text, start = label + folded.text, len(label)
        if folded.text != value:
            hinted = self.redactor._hints.Match(text.encode(errors="replace"))
        chosen = [finders[index] for index in sorted(hinted or ()) if index < len(finders)]
        return folded, [
            *((*mask.span(), None) for mask in masks.MASK.finditer(text, start)),
            *_spans(chosen, text, start),
        ]

    def _mask_for(self, kind: str, value: str) -> str:
        return f"[{kind}:{self.redactor.pseudonym(value)}]"


def _spans(finders: list[Finder], text: str, start: int) -> list[_Span]:
    """What the finders find from `start` on."""
    found = ((max(begin, start), end, finder) for finder in finders for begin, end in finder.find(text, start))
    return [span for span in found if span[0] < span[1]]


def _merged(found: list[_Span]) -> list[tuple[int, int, Finder]]:
    """In order. Finds that overlap become one, and masks stay as they are."""
    merged: list[_Span] = []
    for begin, end, cause in sorted(found, key=lambda span: (span[0], -span[1])):
        if not merged or begin >= merged[-1][1]:
            merged.append((begin, end, cause))
        elif end > merged[-1][1]:
            merged[-1] = merged[-1][0], end, merged[-1][2] or cause
    return [(begin, end, cause) for begin, end, cause in merged if cause]


def _among(known: list[str], text: str) -> list[Finder]:
    whole = comparable(text) if known else ""
    return [by_value("sensitive", present)] if (present := [value for value in known if value in whole]) else []


def remember(known: list[str], values: Iterable[str]) -> None:
    """Add to what a run must keep masked. If that is too much, the oldest values are forgotten."""
    kept: list[str] = []
    room = MAX_REMEMBERED_CHARACTERS
    for value in reversed(dict.fromkeys((*known, *values))):
        if MIN_REMEMBERED_CHARACTERS <= len(value) <= room and len(kept) < MAX_REMEMBERED_VALUES:
            kept.append(value)
            room -= len(value)
    known[:] = kept[::-1]
