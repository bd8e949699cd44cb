"""Draw a saved comparison as SVG, on standard output. It has a background of its own, so it reads on any page."""

import argparse
from collections.abc import Iterator
from html import escape
from pathlib import Path

from msgspec import DecodeError, json

from benchmarks.peers.results import OURS, Comparison, Result

WIDTH, MARGIN, LINE = 820, 20, 20
NAMES_END, BARS_START, LONGEST_BAR = 290, 298, 270

_STYLE = """
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --ours: #0969da; --peer: #8c959f }
svg { font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --ours: #4493f8; --peer: #656c76 }
}
text { fill: var(--ink) } .faint { fill: var(--faint) } .heading { font-size: 15px; font-weight: 600 }
.paper { fill: var(--paper) } .ours { fill: var(--ours) } .peer { fill: var(--peer) }
"""


def draw(comparison: Comparison) -> str:
    shapes, y = [], MARGIN
    for title, results in comparison.by_mode().items():
        shapes.append(_text(MARGIN, y + 12, title, "heading"))
        y += 2 * LINE - 8
        for result in results:
            shapes += _bars(result, y)
            y += LINE * len(result.rounds) + 14
        y += 8
    shapes.append(_text(MARGIN, y + 4, f"Medians of alternating rounds. {comparison.hardware}", "faint"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + MARGIN}" width="{WIDTH}" role="img">',
            "<title>The refund job on Checkrein and on other durable runtimes</title>",
            f"<style>{_STYLE}</style>",
            '<rect class="paper" width="100%" height="100%" rx="6"/>',
            *shapes,
            "</svg>",
        ]
    )


def _bars(result: Result, top: int) -> Iterator[str]:
    """Each row has a scale of its own, from zero."""
    figures = {system: result.median(system) for system in result.rounds}
    largest = max(figure.value for figure in figures.values())
    yield _text(MARGIN, top + 12, result.title)
    yield _text(MARGIN, top + 12 + LINE, "more is better" if result.unit == "runs/s" else "less is better", "faint")
    for index, (system, figure) in enumerate(figures.items()):
        y, length = top + LINE * index, round(LONGEST_BAR * figure.value / largest)
        kind = "ours" if system == OURS else "peer"
        yield _text(NAMES_END, y + 12, system, anchor="end")
        yield f'<rect class="{kind}" x="{BARS_START}" y="{y}" width="{length}" height="15" rx="2"/>'
        yield _text(BARS_START + length + 6, y + 12, str(figure))
        if system != OURS:
            yield _text(WIDTH - MARGIN, y + 12, f"ours: {result.lead_over(system):.1f}\u00d7 as fast", "faint", "end")


def _text(x: int, y: int, words: str, kind: str = "", anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" class="{kind}" text-anchor="{anchor}">{escape(words)}</text>'


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.chart", description=__doc__)
    parser.add_argument("file", type=Path, help="the JSON that `make compare` wrote")
    file = parser.parse_args().file
    try:
        print(draw(json.decode(file.read_bytes(), type=Comparison)))
    except (OSError, DecodeError) as error:
        parser.error(f"{file} is not a saved comparison ({error}). Run `make compare` first")


if __name__ == "__main__":
    main()
