"""The manual as data: its pages, and their sections, code blocks and tables."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]

_BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^(#+) (.*)$", re.MULTILINE)
_TABLE = re.compile(r"^ *(\|.*\|)\n *\|[-:| ]+\|\n((?: *\|.*\|\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class Page:
    path: Path
    text: str

    def __str__(self):
        return str(self.path.relative_to(ROOT))

    @property
    def prose(self):
        return _BLOCK.sub("", self.text)

    @property
    def anchors(self):
        return {_anchor(title) for _, title in _HEADING.findall(self.prose)}

    def blocks(self, *languages):
        return [(language, code) for _, language, code in _BLOCK.findall(self.text) if language in languages]

    def code(self, *languages):
        return [code for _, code in self.blocks(*languages)]

    def section(self, anchor):
        """From that heading to the next that is not beneath it."""
        masked = _BLOCK.sub(lambda block: " " * len(block[0]), self.text)
        headings = list(_HEADING.finditer(masked))
        [start] = [each for each in headings if _anchor(each[2]) == anchor]
        later = (each.start() for each in headings if each.start() > start.start() and len(each[1]) <= len(start[1]))
        return Page(self.path, self.text[start.start() : next(later, None)])

    def rows(self, column):
        """The rows of every table that has a column whose title starts with this word, as {first word: cell}."""
        found = []
        for head, body in _TABLE.findall(self.prose):
            titles = [title.partition(" ")[0] for title in _cells(head)]
            if column in titles:
                found += [dict(zip(titles, _cells(line), strict=True)) for line in body.splitlines()]
        return found

    def names(self, column):
        return [name for row in self.rows(column) for name in spans(row[column])]


def page(address):
    """`cli` or `cli#output` under docs/, or a file's path from the root."""
    name, _, anchor = address.partition("#")
    path = ROOT / (name if name.endswith(".md") else f"docs/{name}.md")
    whole = Page(path, path.read_text("utf-8"))
    return whole.section(anchor) if anchor else whole


def spans(text):
    return re.findall(r"`([^`]+)`", text)


def spelt_out(names):
    """`run.failed`, `.cancelled` stands for `run.failed`, `run.cancelled`."""
    whole, stem = set(), ""
    for name in names:
        stem = name.rpartition(".")[0] or stem
        whole.add(stem + name if name.startswith(".") else name)
    return whole


def _anchor(title):
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _cells(line):
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]]


PAGES = [
    page(str(path.relative_to(ROOT)))
    for pattern in ("*.md", "docs/*.md", "examples/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
