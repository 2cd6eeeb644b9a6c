"""The chart's look, and the few SVG elements that it is made of."""

import re
from collections.abc import Iterable
from html import escape
from unicodedata import east_asian_width

from lapse.printable import printable

BANDS = ("unrecorded", "instructions", "summary", "conversation", "results")
"""In the order of `Split`."""

_TEXTURES = {
    "unrecorded": "M1 1h1M4 4h1",
    "instructions": "M0 0l6 6",
    "summary": "",
    "conversation": "M3 0v6",
    "results": "M0 6l6-6",
}
_LIGHT = {
    "paper": "#ffffff", "ink": "#1f2630", "muted": "#5a6472", "grid": "#dfe3e9",
    "good": "#1a7f37", "warning": "#946200", "bad": "#cf222e", "special": "#8250df", "accent": "#0b62c4",
    "unrecorded": "#d3d8e0", "instructions": "#b9a1ee", "summary": "#dd9f12",
    "conversation": "#5cc4b4", "results": "#7fb0e8",
}  # fmt: skip
_DARK = {
    "paper": "#12161d", "ink": "#dde3ec", "muted": "#97a1b0", "grid": "#2c333f",
    "good": "#7fd18b", "warning": "#f0c05a", "bad": "#ff7b72", "special": "#d2a8ff", "accent": "#79b8ff",
    "unrecorded": "#3f4754", "instructions": "#7c62bd", "summary": "#f0c05a",
    "conversation": "#2f9486", "results": "#3a6ca6",
}  # fmt: skip
# Each state has a line of its own, so none rests on colour alone: its colour, width and dashes.
_LINES = {
    "kept": ("good", 5, "none"),
    "lifted": ("muted", 1, "none"),
    "unknown": ("muted", 2, "8 3 2 3"),
    "unsure": ("accent", 2, "8 3"),
    "weakened": ("warning", 5, "6 4"),
    "dropped": ("bad", 2, "2 4"),
    "contradicted": ("special", 10, "2 2"),
    "grid": ("grid", 1, "none"),
    "window": ("muted", 1, "7 4"),
    "compaction": ("ink", 1, "2 3"),
    "incident": ("bad", 2, "none"),
    "violation": ("bad", 2.5, "none"),
    "blocked": ("bad", 2, "none"),
    "halo": ("paper", 7, "none"),
    "texture": ("paper", 0.7, "none"),
}
_NOT_IN_XML = re.compile("[\ufffe\uffff]")
_CHARACTER_WIDTH = 7


def picture(width: int, height: int, title: str, elements: Iterable[str]) -> str:
    """Wraps the elements in an SVG with its own ground, so that it reads on a page of any colour."""
    size = f'width="{width}" height="{height}"'
    patterns = "".join(
        f'<pattern id="{band}" width="6" height="6" patternUnits="userSpaceOnUse">'
        f'<rect class="{band}" width="6" height="6"/>{line("texture", texture)}</pattern>'
        for band, texture in _TEXTURES.items()
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" role="img" '
        'font-family="system-ui, Helvetica, Arial, sans-serif" font-size="12">',
        f"<title>{_text(title)}</title>",
        f"<style>{_style(_LIGHT)}\n@media (prefers-color-scheme: dark){{{_style(_DARK)}}}</style>",
        f"<defs>{patterns}</defs>",
        f'<rect class="paper" {size} rx="6"/>',
        *filter(None, elements),
        "</svg>\n",
    ]
    return "\n".join(parts)


def line(style: str, path: str) -> str:
    return f'<path class="{style}" d="{path}"/>' if path else ""


def area(band: str, path: str) -> str:
    return f'<path fill="url(#{band})" d="{path}"/>'


def label(x: float, y: float, text: str, anchor: str = "start", style: str = "muted") -> str:
    return f'<text class="{style}" x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{_text(text)}</text>'


def width_of(text: str) -> int:
    """Estimates a text's width in pixels, since the viewer chooses the font."""
    return round(sum(2 if east_asian_width(c) in "WF" else 1 for c in text) * _CHARACTER_WIDTH)


def _text(text: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", printable(text)))


def _style(colours: dict[str, str]) -> str:
    fills = (f".{name}{{fill:{colours[name]}}}" for name in ("paper", "ink", "muted", *BANDS))
    strokes = (
        f".{name}{{fill:none;stroke:{colours[colour]};stroke-width:{width};stroke-dasharray:{dashes}}}"
        for name, (colour, width, dashes) in _LINES.items()
    )
    return "".join([*fills, *strokes])
