"""The Changes pane: edited files, which unfold into their diffs, and the commits and pushes."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar, NamedTuple

from rich.cells import chop_cells
from rich.text import Text
from textual.binding import Binding, BindingType

from lapse.app.investigation.panes.base import Pane
from lapse.app.investigation.state import InvestigationState
from lapse.app.theme import Colours, colours_of
from lapse.app.widgets.lines import Opened
from lapse.app.widgets.rows import Selection, spread
from lapse.diagnosis import changes_text as text
from lapse.diagnosis.changes import Call, Change, ChangedFile, Changes, changes_of
from lapse.diagnosis.commits import Commit, Outcome, Push
from lapse.printable import one_line, printable
from lapse.transcript.captions import entry_gist
from lapse.transcript.model import Transcript

_LONGEST_LINE = 1200
_WIDEST_ROW = 110
_ROOM_FOR_NOTES = 64
"""In a narrower pane a file's row has only its path and its counts."""


class _Title(NamedTuple):
    text: str
    is_aside: bool = False


class _Piece(NamedTuple):
    """As much of a diff's line as fits in a row."""

    text: str
    line: str


class _Row(NamedTuple):
    """What a row shows, before it is styled."""

    item: _Title | ChangedFile | Change | Commit | Push | Call | _Piece
    call: Call | None = None
    file: str = ""


_GAP = _Row(_Title(""))


class ChangesPane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "fold")]

    def __init__(self) -> None:
        super().__init__()
        self._transcript: Transcript | None = None
        self._changes: Changes | None = None
        self._unfolded: set[str] = set()
        self._rows: list[_Row] = []

    def draw(self, state: InvestigationState) -> None:
        transcript = state.view.transcript
        if state.view.judged and transcript is not self._transcript:
            self._transcript = transcript
            # With no description Textual takes the work's repr, which would spell out every turn's context.
            self.run_worker(partial(self._read, transcript), description="changes", thread=True)
        if not self._rows:
            self._lay_out()
        self.refresh()

    def on_resize(self) -> None:
        self._lay_out()

    def selection(self) -> Selection:
        item, call, _ = self._rows[self.index]
        added = item.line[1:].strip() if isinstance(item, _Piece) and item.line.startswith("+") else ""
        return Selection(entry=call.entry if call else None, text=added)

    def chosen(self) -> None:
        call = self._rows[self.index].call
        if call:
            self.post_message(Opened(call.turn))
        else:
            self.action_fold()

    def action_fold(self) -> None:
        """Folds or unfolds the file that the cursor is in."""
        path = self._rows[self.index].file
        if not path:
            return
        self._unfolded ^= {path}
        self._lay_out()
        self.place_cursor(next(index for index, row in enumerate(self._rows) if row.file == path))
        if path in self._unfolded:  # Otherwise the diffs of a file near the bottom would open out of sight.
            self.call_after_refresh(self.scroll_to, y=self.index, animate=False)

    def _read(self, transcript: Transcript) -> None:
        self.call_later(self._show, transcript, changes_of(transcript))

    def _show(self, transcript: Transcript, changes: Changes) -> None:
        if transcript is not self._transcript:  # The session has grown since.
            return
        is_first, self._changes = self._changes is None, changes
        self._lay_out()
        if is_first:
            self.place_cursor(next((index for index, row in enumerate(self._rows) if row.file), 0))

    def _lay_out(self) -> None:
        self._rows = [_Row(_Title("Reading…", is_aside=True))]
        if self._changes:
            self._rows = list(self._rows_of(self._changes))
        self.set_count(len(self._rows))

    def _rows_of(self, changes: Changes) -> Iterator[_Row]:
        yield from self._title(text.overview(changes))
        gaps = text.gaps_sentence(changes)
        if gaps:
            yield from self._title(gaps, is_aside=True)
        outside = [file for file in changes.files if not file.in_project]
        for file in changes.files:
            if file.in_project:
                yield from self._file_rows(file)
        if changes.git:
            yield from (_GAP, *self._title(text.GIT))
            yield from (_Row(event, call) for call, event in changes.git)
        if outside:
            yield from (_GAP, *self._title(text.OUTSIDE))
            for file in outside:
                yield from self._file_rows(file)
        if changes.unread:
            yield from (_GAP, *self._title(text.UNREAD))
            yield from (_Row(call, call) for call in changes.unread)
        if changes.left_out:
            yield from (_GAP, *self._title(text.left_out_sentence(changes), is_aside=True))

    def _title(self, title: str, *, is_aside: bool = False) -> list[_Row]:
        pieces = Text(title).wrap(self.app.console, max(20, self.row_width - 1))
        return [_Row(_Title(piece.plain, is_aside)) for piece in pieces]

    def _file_rows(self, file: ChangedFile) -> Iterator[_Row]:
        yield _Row(file, file=file.path)
        if file.path not in self._unfolded:
            return
        room = max(20, self.row_width - 4)
        for change in file.changes:
            yield _Row(change, change.call, file.path)
            yield from (_Row(piece, change.call, file.path) for piece in _diff_pieces(change, room))

    def row(self, index: int) -> Text:
        item, call, _ = self._rows[index]
        colours, width = colours_of(self), min(self.row_width, _WIDEST_ROW)
        if isinstance(item, _Title):
            return Text(f" {item.text}", colours.muted if item.is_aside else "bold")
        if isinstance(item, _Piece):
            by_sign = {"+": colours.good, "-": colours.bad, "@": colours.accent}
            return Text(f"   {item.text}", by_sign.get(item.line[0], colours.muted))
        if isinstance(item, ChangedFile):
            return _file_row(item, item.path in self._unfolded, width, colours)
        if isinstance(item, Change):
            doubt = "" if item.outcome is Outcome.DONE else colours.warning
            where = (f"   {text.place(item.call)} ", f"bold {doubt or colours.accent}")
            return Text.assemble(where, (one_line(text.change_sentence(item)), doubt))
        if isinstance(item, Call):
            left = Text(f" {entry_gist(item.entry)}")
        else:
            label = (
                f" {text.git_label(item)} ",
                colours.special if isinstance(item, Push) else colours.accent,
            )
            left = Text.assemble(label, (text.git_sentence(item), _outcome_style(item.outcome, colours)))
        return spread(left, Text(_short_place(call), colours.muted), width)


def _diff_pieces(change: Change, room: int) -> Iterator[_Piece]:
    """Wraps a diff, without the indentation that all of its lines share."""
    lines = [printable(line[:_LONGEST_LINE]).replace("\t", "  ") for line in text.diff_of(change)]
    code = [line[1:] for line in lines if line[1:].strip() not in ("", "@", "…")]
    shared = min((len(each) - len(each.lstrip(" ")) for each in code), default=0)
    for line in lines:
        rest = line[1:].removeprefix(" " * shared)
        if len(line) >= _LONGEST_LINE:
            rest += "…"
        for number, piece in enumerate(chop_cells(rest, room) or [""]):
            yield _Piece((" " if number else line[0]) + piece, line)


def _file_row(file: ChangedFile, is_unfolded: bool, width: int, colours: Colours) -> Text:
    counts = Text(text.line_counts(file.added, file.removed))
    counts.highlight_regex(r"\+\S+", colours.good)
    counts.highlight_regex(r"−\S+", colours.bad)
    note = Text(text.file_note(file), colours.muted)
    if width >= _ROOM_FOR_NOTES:
        counts.align("right", max(12, counts.cell_len + 1))
        right = Text.assemble(note, counts)
    elif counts and note.plain[0].isdigit():
        right = counts
    else:
        right = note
    path, room = one_line(file.path, 1000), max(8, width - right.cell_len - 4)
    if len(path) > room:  # Its end says the most.
        path = "…" + path[1 - room :]
    folder, slash, name = path.rpartition("/")
    left = Text.assemble(" ▾ " if is_unfolded else " ▸ ", (folder + slash, colours.muted), name)
    return spread(left, right, width)


def _outcome_style(outcome: Outcome, colours: Colours) -> str:
    return colours.bad if outcome is Outcome.FAILED else ""


def _short_place(call: Call | None) -> str:
    if call is None:
        return ""
    return f"↳ turn {call.turn.number}" if call.thread.parent else f"turn {call.turn.number}"
