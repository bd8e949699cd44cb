"""Credentials that are known by their form, and values that are known by the name that stands before them."""

import re
from collections.abc import Collection, Mapping

from checkrein.redaction.finders import Finder, Found, matching
from checkrein.redaction.masks import MASK

SECRET_NAMES = (
    r"pass(?:words?|wd|phrase|code)|pwd|secret|token|(?:api|access|private|secret|signing)[ _-]?keys?|authorization"
    r"|cookie|credentials?|cv[vc]2?|密码|口令|密钥|验证码"
)
"""How the name of a field ends, if it holds a credential."""

_ISSUED_KEYS = (
    r"(?:sk|rk)[-_](?:live_|test_|[a-zA-Z]{2,7}-)[\w-]{10,}|sk-[\w-]{20,}|(?:AKIA|ASIA)[A-Z\d]{16}|LTAI[a-zA-Z\d]{12,}"
    r"|(?:gh[pousr]|hf|npm)_[a-zA-Z\d]{30,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[a-z]-[\w-]{10,}|AIza[\w-]{35}"
    r"|whsec_[\w+/=]{16,}|eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*"
)
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
_SCHEME = r"(?:[Bb]earer|BEARER|Basic) {1,4}"
_IN_ADDRESS = r"://[^\s/:@\"]{0,200}:"
_PART = re.compile(
    rf"{MASK.pattern}|(?P<opens>[\[{{(])|(?P<closes>[\]}})])|(?P<ends>\n(?![\s\]}})]))|null\b|None\b"
    r"|(?:\"(?P<double>[^\"\n]*+)\"?+|'(?P<single>[^'\n]*+)'?+|(?P<bare>[^\s\"'\[\]{}(),:=]++))(?P<key>[:=])?"
)
_CREDENTIAL = re.compile("auth|key|token|secret|password|cookie|signature", re.IGNORECASE)


def secrets_among(named: Mapping[str, str]) -> list[str]:
    """Those values of headers or variables that are named like credentials, whole and word by word."""
    credentials = [value for name, value in named.items() if _CREDENTIAL.search(name)]
    return [part for value in credentials for part in (value, *value.split(), *re.split(r"[\s;=]+", value))]


def spellings(names: Collection[str]) -> str:
    """A pattern for these names, be they written date_of_birth, dateOfBirth or Date of birth."""
    words = (re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", name) for name in names)
    return "|".join("[ _.-]?".join(each) for each in words)


def by_name(kind: str, names: str, *, start: str, unquoted: str) -> Finder:
    """What follows a name in prose, markup, a query or broken JSON. After "is" only a value with a digit."""
    quoted = r"\"([^\"]++)|'([^'\n]++)"
    words = r"[是为]:?|(?<=[码令钥])(?=\w)| is:? (?=[\"']|[^\s\d]{0,64}+\d)"
    sign = rf"[\"'*`]{{0,3}}[ \t]{{0,4}}(?:[:=]\*{{0,2}}+|{words})[ \t]{{0,4}}"
    value = rf"{sign}(?!null\b|none\b|true\b|false\b|\{{)(?:{quoted}|({unquoted}))"
    pattern = rf"(?i){start}(?:{names})(?:{value}|>([^\s<>][^<>]{{0,500}}+)</)"
    hint = rf"(?i)(?:{names})(?:[\\\"'*`]*[ \t]*(?:[>:=是为\x{{ff1a}}]| is)|[^\x00-\x7f]|\d)|密码|口令|密钥"
    return Finder(kind, hint, matching(pattern), labelled=True)


def beneath_name(kind: str, names: str, *, start: str) -> Finder:
    """Each value of the object or list that follows a name in prose, such as an error's text or part of a result."""
    opening = re.compile(rf"(?i){start}(?:{names})[\"']?[ \t]{{0,4}}[:=][ \t]{{0,4}}(?=[\[{{]|\w{{1,64}}(\())")

    def find(text: str, _: int) -> Found:
        read = 0
        while opened := opening.search(text, read):
            depth = 0
            for part in _PART.finditer(text, opened.start(1) if opened[1] else opened.end()):
                read, depth = part.end(), depth + bool(part["opens"]) - bool(part["closes"])
                if part.lastgroup in ("double", "single", "bare"):
                    yield part.span(part.lastgroup)
                if part["ends"] or not depth:
                    break

    return Finder(kind, rf"(?i)(?:{names})[\\\"']*[ \t]*[:=][ \t]*(?:[\[{{]|\w+\()", find, labelled=True)


def _is_no_word(match: re.Match[str]) -> bool:
    return not re.fullmatch(r"[A-Z]?[a-z-]+\.?", match[1]) or (len(match[1]) > 16 and match[0][1] in "eE")


FINDERS = (
    Finder(
        "secret",
        rf"(?:^|[^a-zA-Z\d])(?:{_ISSUED_KEYS})",
        matching(rf"(?<![a-zA-Z\d])(?<!\w[_-](?=eyJ))(?:{_ISSUED_KEYS})"),
    ),
    Finder("secret", _PRIVATE_KEY, matching(rf"{_PRIVATE_KEY}(?s:.*?)(?:-----END [A-Z ]{{0,50}}-----|\Z)")),
    Finder("secret", rf"{_SCHEME}[\w.~+/=-]{{8}}", matching(rf"\b{_SCHEME}([\w.~+/=-]{{8,}})", _is_no_word)),
    Finder("secret", rf"{_IN_ADDRESS}[^\s/]*@", matching(rf"{_IN_ADDRESS}([^\s/\"]{{1,200}})@")),
    Finder("secret", r"(?i)cookie: ", matching(r"(?i)cookie: ((?:[\w.-]++=[^\s;\"']*+; ?)++[\w.-]++=[^\s;\"']*+)")),
    by_name(
        "secret",
        SECRET_NAMES,
        start=r"(?!secret:[\da-f]{16}\])",
        unquoted=r"(?:(?:bearer|basic|token) )?[^\s\"',;&}\x80-\U0010ffff]*[^\s\"',;&}.)\x80-\U0010ffff]",
    ),
)
