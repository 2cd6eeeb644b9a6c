"""Redraws the screen in ASCII, for terminals that have nothing else."""

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from lapse.printable import as_ascii


class Ascii(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(as_ascii(text), style, control) for text, style, control in segments]
