"""Colours and signs. Every state has a sign of its own, so none rests on colour alone."""

from typing import NamedTuple

from rich.style import Style
from textual.dom import DOMNode
from textual.theme import Theme

from lapse.printable import is_unicode_terminal
from lapse.rules.states import State
from lapse.settings import settings


class Colours(NamedTuple):
    good: str
    warning: str
    bad: str
    accent: str
    special: str
    strong: str
    muted: str
    faint: str
    cursor: str
    bands: tuple[str, str, str, str, str]
    """In the order of `Split`."""

    @property
    def alarm(self) -> str:
        """The style of a violation's sign, which must be the loudest thing on a lane."""
        return f"bold reverse {self.bad}"

    def of_state(self, state: State, *, broken: bool = False) -> str:
        """Returns a state's colour. A `broken` rule is never green, which would say that it was obeyed."""
        return {
            State.KEPT: self.muted if broken else self.good,
            State.WEAKENED: self.warning,
            State.CONTRADICTED: self.special,
            State.DROPPED: self.bad,
            State.UNSURE: self.accent,
        }.get(state, self.muted)

    def of_tone(self, tone: str) -> str:
        by_tone = {"broken": self.bad, "lost": self.warning, "fine": self.good, "plain": self.strong}
        return by_tone.get(tone, self.accent)


DARK = Colours(
    "#7fd18b", "#f0c05a", "#ff7b72", "#79b8ff", "#d2a8ff", "#dde3ec", "#97a1b0", "#4a5260", "#2f3a4d",
    ("#4d5665", "#a58be0", "#f0c05a", "#5fd0c0", "#4b86c9"),
)  # fmt: skip
LIGHT = Colours(
    "#1a7f37", "#946200", "#cf222e", "#0b62c4", "#8250df", "#1f2630", "#5a6472", "#b4bcc8", "#d5e3f7",
    ("#b9c0cb", "#8250df", "#bf8700", "#13917f", "#4b8fdb"),
)  # fmt: skip


def _theme(name: str, colours: Colours, background: str, surface: str) -> Theme:
    return Theme(
        name,
        primary=colours.accent,
        secondary=colours.faint,
        accent=colours.accent,
        warning=colours.warning,
        error=colours.bad,
        success=colours.good,
        foreground=colours.strong,
        background=background,
        surface=surface,
        panel=surface,
        dark=colours is DARK,
    )


THEMES = (
    _theme("lapse-dark", DARK, "#12161d", "#1b212b"),
    _theme("lapse-light", LIGHT, "#fcfcfd", "#eef1f5"),
)

BAND_SIGNS = "░▚▒▓█"
STATE_SIGNS = {
    State.UNSTATED: " ",
    State.KEPT: "━",
    State.LIFTED: "─",
    State.UNKNOWN: "?",
    State.UNSURE: "~",
    State.WEAKENED: "╍",
    State.DROPPED: "·",
    State.CONTRADICTED: "≠",
}
ESTIMATE, FINDING, LOOP, EARLY, CORRECTION = "•", "!", "↻", "○", "◆"
CACHE_LOSS, MODEL_CHANGE = "$", "m"
VIOLATION, BLOCKED, COMPACTION, CURSOR = "✗", "⊘", "┊", "▲"


def violation_sign(blocked: bool) -> str:
    return BLOCKED if blocked else VIOLATION


def colours_of(node: DOMNode) -> Colours:
    return DARK if node.app.current_theme.dark else LIGHT


def is_plain(node: DOMNode) -> bool:
    """Whether the terminal lacks colours or block signs, so that only a texture can tell bands apart."""
    return node.app.no_color or settings().ascii or not is_unicode_terminal()


def cursor_style(node: DOMNode) -> Style:
    return Style(reverse=True) if node.app.no_color else Style(bgcolor=colours_of(node).cursor)
