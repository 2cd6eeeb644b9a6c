"""Turns a note, or one passage of an entry, into styled rows of a given width."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from lapse.app.entry_lines import entry_colour, own_words
from lapse.app.reading.highlighting import action_lines, argument_line, code_lines, markdown_lines
from lapse.app.reading.outline import Note
from lapse.app.reading.passages import Passages
from lapse.app.theme import Colours
from lapse.app.widgets.rows import spread
from lapse.printable import one_line, printable
from lapse.transcript.actions import Edit, Read
from lapse.transcript.captions import entry_gist, entry_label, tool_title
from lapse.transcript.entry import Entry, Kind
from lapse.units import counted

_IN_MARKDOWN = frozenset({Kind.PROMPT, Kind.REPLY, Kind.SUMMARY, Kind.REASONING, Kind.STEERING})
_IN_THE_BACKGROUND = frozenset({Kind.RESULT, Kind.REASONING, Kind.INJECTED, Kind.SYSTEM})
_MARGINS = {Kind.PROMPT: "┃ ", Kind.SUMMARY: "┃ ", Kind.RESULT: "  │ ", Kind.REPLY: ""}
_LEAD_IN = re.compile(r"^ *(?:[•│$] |\d{1,3}[.)] |[+-] *)?")


class PageRow(NamedTuple):
    text: Text
    quote: str = ""
    """The transcript's own words on the line that this row is part of."""
    has_hit: bool = False
    tint: str = ""
    """The colour behind a line that an edit adds or removes."""


GAP = PageRow(Text())


@dataclass(frozen=True)
class Typesetter:
    console: Console
    width: int
    colours: Colours
    project: str
    phrase: re.Pattern[str] | None = None

    def note(self, note: Note) -> list[PageRow]:
        text = Text(one_line(note.text, 600), self.colours._asdict()[note.colour])
        if not note.ruled_with:
            text.stylize("bold")
            return [PageRow(piece) for piece in self._wrapped(text, self.width, hang=2)]
        line_colour = self.colours.faint if note.colour == "muted" else text.style
        rest = note.ruled_with * (self.width - text.cell_len - 4)
        return [GAP, PageRow(Text.assemble(note.ruled_with * 2, " ", text, " ", rest, style=line_colour))]

    def folded(self, entry: Entry, passages: Passages) -> list[PageRow]:
        heading = self._heading(entry, passages, "▸")
        if not passages.preview:
            return heading
        rest = f"▸ {counted(passages.hidden_lines, 'more line')}"
        return [
            *heading,
            *self._body(entry, passages, passages.preview),
            PageRow(self._margin(entry).append(rest, f"italic {self.colours.muted}")),
        ]

    def passage(self, entry: Entry, passages: Passages, index: int) -> list[PageRow]:
        if not passages.text and entry.kind is Kind.RESULT and not entry.failed:
            return [PageRow(self._margin(entry).append("no output", f"italic {self.colours.muted}"))]
        heading = [] if index else self._heading(entry, passages, "▾" if passages.folds else "")
        return [*heading, *self._body(entry, passages, passages[index])]

    def _heading(self, entry: Entry, passages: Passages, fold_sign: str) -> list[PageRow]:
        """Returns an entry's heading. Replies and good results have none: their place says what they are."""
        if entry.kind is Kind.REPLY or (entry.kind is Kind.RESULT and not entry.failed):
            return []
        colour, muted = entry_colour(entry, self.colours), self.colours.muted
        if entry.kind is Kind.CALL:
            left = Text(f"● {one_line(tool_title(entry.name), 60)}", f"bold {colour}")
        elif entry.kind in _MARGINS:
            left = self._margin(entry).append(entry_label(entry), f"bold {colour}")
        else:
            left = Text(f"{fold_sign or ' '} {entry_label(entry)}", f"italic {colour}")
        if not passages.preview and fold_sign == "▸":
            left.append(f"  {entry_gist(entry, self.project, self.width)}", muted)
        elif _reads_whole_files(entry):
            left = Text.assemble(left, "  ", entry_gist(entry, self.project))
        row = PageRow(spread(left, Text(f"line {entry.line}", muted), self.width))
        return [GAP, row] if entry.kind in (Kind.PROMPT, Kind.SUMMARY) else [row]

    def _body(self, entry: Entry, passages: Passages, text: str) -> Iterator[PageRow]:
        if _reads_whole_files(entry) and not (self.phrase and self.phrase.search(text)):
            return
        margin = self._margin(entry)
        room = max(8, self.width - margin.cell_len)
        ground = self.colours.muted if entry.kind in _IN_THE_BACKGROUND else ""
        sources = printable(text).split("\n")
        styled = self._styled(entry, passages, [source.expandtabs(4) for source in sources], room)
        tints = {"+": self.colours.good, "-": self.colours.bad} if passages.is_diff else {}
        for source, line in zip(sources, styled, strict=True):
            line = self._with_hits(line, source)
            quote, tint = own_words(source, entry), tints.get(source[:1], "")
            for piece in self._wrapped(line, room, hang=len(_LEAD_IN.findall(line.plain)[0])):
                has_hit = any(span.style == self._hit_style for span in piece.spans)
                yield PageRow(Text.assemble(margin, piece, style=ground), quote, has_hit, tint)

    def _styled(self, entry: Entry, passages: Passages, lines: list[str], room: int) -> Iterable[Text]:
        if entry.kind in _IN_MARKDOWN:
            return markdown_lines(lines, room, self.colours)
        if entry.kind is not Kind.CALL:
            return code_lines(lines, "diff" if lines[0].startswith("diff --git") else "", self.colours)
        if passages.are_arguments:
            return (argument_line(line, self.colours) for line in lines)
        path = next((action.path for action in entry.actions if isinstance(action, Edit)), "")
        return action_lines(lines, path, self.colours)

    def _with_hits(self, line: Text, source: str) -> Text:
        """Marks the phrase in a line."""
        if self.phrase and self.phrase.search(source):
            if not self.phrase.search(line.plain):  # It takes in marks that Markdown hides.
                line = Text(source.expandtabs(4))
            for hit in self.phrase.finditer(line.plain):
                line.stylize(self._hit_style, *hit.span())
        return line

    @property
    def _hit_style(self) -> str:
        return f"bold reverse {self.colours.warning}"

    def _margin(self, entry: Entry) -> Text:
        colour = entry_colour(entry, self.colours)
        is_quiet = colour == self.colours.muted
        return Text.assemble((_MARGINS.get(entry.kind, "  "), self.colours.faint if is_quiet else colour))

    def _wrapped(self, line: Text, room: int, hang: int) -> list[Text]:
        """Wraps a line. Rows after the first are indented by `hang`, the length of its bullet or sign."""
        if line.cell_len <= room:
            return [line]
        hang = min(hang, room // 2)
        first, *rest = line[hang:].wrap(self.console, room - hang, justify="default", overflow="fold")
        return [Text.assemble(line[:hang], first), *(Text.assemble(" " * hang, piece) for piece in rest)]


def _reads_whole_files(entry: Entry) -> bool:
    """Says whether a call only reads whole files. Its arguments would then just repeat its heading."""
    return bool(entry.actions) and all(isinstance(each, Read) and each.whole for each in entry.actions)
