"""Templates in each language. Whatever they print is escaped, and its hidden characters are spelt out.

What a visitor has typed goes back into its field with `|e`, which only escapes, so that it is sent again as it was.
"""

import hashlib
import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import minijinja
from starlette.requests import Request
from starlette.responses import Response

from checkrein_gateway.console import exact

HOME = Path(__file__).parent
LANGUAGES = {"en": "en", "zh": "zh-Hans"}
THEMES = ("auto", "light", "dark")

_TONES = {
    "good": "completed done approved approve allowed promoted",
    "warn": "waiting pending held asking review confirm",
    "bad": "failed needs_attention unknown refused rejected reject deny denied strict",
    "busy": "running queued trying",
}
_TONE_OF = {code: tone for tone, codes in _TONES.items() for code in codes.split()}


@dataclass(frozen=True)
class Asset:
    """Its address changes with its content, so a browser may keep it for good."""

    name: str
    media_type: str
    content: bytes

    @property
    def path(self) -> str:
        return f"/console/static/{self.name}"

    @property
    def address(self) -> str:
        return f"{self.path}?v={hashlib.sha256(self.content).hexdigest()[:12]}"

    async def serve(self, request: Request) -> Response:
        # While replicas are being replaced, one may be asked for another's version.
        keep = "max-age=31536000, immutable" if str(request.url).endswith(self.address) else "no-store"
        return Response(
            self.content, 200, {"Cache-Control": keep, "X-Content-Type-Options": "nosniff"}, self.media_type
        )


ASSETS = {
    name: Asset(name, media_type, (HOME / "static" / name).read_bytes())
    for name, media_type in (
        ("console.css", "text/css"),
        ("console.js", "text/javascript"),
        ("icon.svg", "image/svg+xml"),
    )
}


class Catalog:
    """A sentence is looked up by its English, and a code in a table of its kind. What is missing stays as it is."""

    def __init__(self, language: str) -> None:
        self.tables: dict[str, dict[str, str]] = tomllib.loads((HOME / f"messages/{language}.toml").read_text("utf-8"))

    def sentence(self, english: str, /, **values: object) -> str:
        return self.tables["text"].get(english, english).format_map(values)

    def label(self, kind: str, code: str | None, otherwise: str | None = None) -> str | None:
        return self.tables[kind].get(code or "", code if otherwise is None else otherwise)

    def duration(self, seconds: float) -> str:
        units = ("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1), ("milliseconds", 0.001)
        unit, size = next((each for each in units if seconds >= each[1]), units[-1])
        return self.tables["unit"][unit].format(f"{seconds / size:.{1 if 1 <= seconds < 10 * size else 0}f}")


def render(language: str, template: str, values: dict[str, Any]) -> str:
    return _templates(language).render_template(f"{template}.html", **values)


@cache
def _templates(language: str) -> minijinja.Environment:
    catalog = Catalog(language)
    return minijinja.Environment(
        loader=lambda name: (HOME / "templates" / name).read_text("utf-8"),
        auto_escape_callback=lambda _: True,
        finalizer=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
        debug=False,
        globals={
            "t": catalog.sentence,
            "label": catalog.label,
            "language": language,
            "language_tag": LANGUAGES[language],
            "assets": {name: asset.address for name, asset in ASSETS.items()},
        },
        filters={
            "rows": exact.rows,
            "clipped": exact.clipped,
            "encoded": lambda text: quote(text, safe=""),
            "duration": catalog.duration,
            "amount": _amount,
            "tone": lambda code: _TONE_OF.get(code, "quiet"),
            "utc": _utc,
        },
    )


def _printed(value: object) -> object:
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return exact.visible(value)
    return "" if value is None else value


def _amount(value: float) -> str:
    """Counts are whole, and money keeps enough digits to show what a single round costs."""
    return f"{value:,.0f}" if value == int(value) else f"{value:,.2f}" if value >= 1 else f"{value:.4f}"


def _utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
