"""The chart as SVG: tokens by source, compactions, the window, and a lane for each rule.

Its size follows its pixels, not its turns. Marks that fall on one pixel merge, and none is dropped.
"""

from collections.abc import Iterator
from itertools import accumulate, groupby
from math import ceil

from lapse.diagnosis.growth import chart_ceiling
from lapse.diagnosis.result import RuleReport
from lapse.export.report import svg
from lapse.export.report.redacting_writer import RedactingWriter
from lapse.export.report.subject import Subject
from lapse.printable import one_line
from lapse.rules.states import BEST_TO_WORST, State, worse
from lapse.transcript.captions import SOURCE_NAMES
from lapse.units import short_count

_TITLE = "Tokens in the context at each turn, with their sources estimated"
_WIDTH, _RIGHT, _TOP, _BOTTOM = 880, 856, 44, 244
_LEAST_LEFT = 64
_MOST_COLUMNS = 300
_ROW = 22
_KEYS_IN_A_ROW, _KEY_WIDTH = 6, 140
_LONGEST_NAME = 28
_MARKS = {
    "blocked": "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0m1.5 3.5l7-7",
    "violation": "m-5-5l10 10m0-10l-10 10",
}
_KEY_ORDER = ("window", "compaction", "incident", *BEST_TO_WORST, *_MARKS)


def chart(subject: Subject, writer: RedactingWriter) -> str:
    return _Chart(subject, writer).draw()


class _Chart:
    def __init__(self, subject: Subject, writer: RedactingWriter) -> None:
        self._transcript, self._thread = subject.diagnosis.transcript, subject.thread
        self._rules = {r: one_line(writer.plain(r.rule.id), _LONGEST_NAME) for r in subject.diagnosis.rules}
        self._marked_turn = subject.turn if subject.story else 0
        self._turns = max(1, len(self._thread.turns))
        self._left = max([_LEAST_LEFT, *(svg.width_of(name) + 24 for name in self._rules.values())])
        self._ceiling = chart_ceiling(self._thread)
        self._lanes_top = _BOTTOM + 36
        self._drawn: set[str] = set()
        """The styles of line that the legend must explain."""

    def draw(self) -> str:
        lanes = [part for row, report in enumerate(self._rules) for part in self._lane(report, row)]
        plot = [
            *self._axes(),
            *self._bands(),
            *self._window(),
            *self._compactions(),
            *self._incident(),
            *lanes,
        ]
        top = self._lanes_top + _ROW * len(self._rules) + 6
        height = top + _ROW * (1 + ceil(len(self._drawn) / _KEYS_IN_A_ROW))
        title = svg.label(self._left, 18, _TITLE, style="ink")
        return svg.picture(_WIDTH, height, _TITLE, [title, *plot, *self._legend(top)])

    def _x(self, turn: float) -> int:
        """Returns the pixel at which a turn begins."""
        return round(self._left + (_RIGHT - self._left) * min(turn - 1, self._turns) / self._turns)

    def _y(self, tokens: int) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * tokens / self._ceiling)

    def _line(self, style: str, path: str) -> str:
        if path:
            self._drawn.add(style)
        return svg.line(style, path)

    def _axes(self) -> Iterator[str]:
        for tokens in range(0, self._ceiling + 1, _round_step(self._ceiling, 5)):
            yield svg.line("grid", f"M{self._left} {self._y(tokens)}H{_RIGHT}")
            yield svg.label(self._left - 8, self._y(tokens) + 4, short_count(tokens), "end")
        yield svg.label(self._left - 8, _BOTTOM + 18, "turn", "end")
        step = _round_step(self._turns, 10)
        for turn in sorted({1, *range(step, self._turns + 1, step)}):
            yield svg.label(self._x(turn + 0.5), _BOTTOM + 18, f"{turn:,}", "middle")

    def _bands(self) -> Iterator[str]:
        """Draws the sources, each over the foot of the one above. A column of turns shows the highest."""
        turns, columns = self._thread.turns, min(len(self._thread.turns), _MOST_COLUMNS)
        stacks = []
        for column in range(columns):
            own = turns[column * len(turns) // columns : (column + 1) * len(turns) // columns]
            highest = max(own, key=lambda turn: turn.input_tokens)
            stacks.append((self._x(own[-1].number + 1), [self._y(top) for top in accumulate(highest.split)]))
        for band in reversed(range(len(svg.BANDS))):
            levels = groupby(((tops[band], right) for right, tops in stacks), key=lambda step: step[0])
            outline = "".join(f"V{y}H{max(steps)[1]}" for y, steps in levels)
            yield svg.area(svg.BANDS[band], f"M{self._left} {_BOTTOM}{outline}V{_BOTTOM}z")

    def _window(self) -> Iterator[str]:
        window, label = self._thread.window, f"window: {short_count(self._thread.window)}"
        if window > self._ceiling:
            yield svg.label(_RIGHT, 18, f"{label}, off the scale", "end")
        elif window:
            yield self._line("window", f"M{self._left} {self._y(window)}H{_RIGHT}")
            yield svg.label(_RIGHT, 18, label, "end")

    def _compactions(self) -> Iterator[str]:
        at = {self._x(compaction.turn): compaction.turn for compaction in self._thread.compactions}
        yield self._line("compaction", "".join(f"M{x} {_TOP - 4}V{_BOTTOM + 4}" for x in at))
        free_from = 0
        for x, turn in at.items():
            half = svg.width_of(f"{turn:,}") // 2 + 4
            if x - half >= free_from:  # A number that would overlap the last is left out.
                yield svg.label(x, _TOP - 8, f"{turn:,}", "middle", "ink")
                free_from = x + half

    def _incident(self) -> Iterator[str]:
        if self._marked_turn:
            yield self._line("incident", f"M{self._x(self._marked_turn + 0.5)} {_TOP}V{_BOTTOM + 4}")

    def _lane(self, report: RuleReport, row: int) -> Iterator[str]:
        y = self._lanes_top + _ROW * row
        yield svg.label(self._left - 8, y + 4, self._rules[report], "end", "ink")
        spans = self._spans(report)
        for state in BEST_TO_WORST[1:]:
            yield self._line(state, "".join(f"M{x} {y}H{end}" for own, x, end in spans if own is state))
        marks = set()
        for violation in report.violations:
            turn = self._transcript.turn_within(self._thread, violation.thread, violation.turn)
            if turn:
                marks.add(("blocked" if violation.blocked else "violation", self._x(turn + 0.5)))
        paths = {
            style: "".join(f"M{x} {y}{shape}" for own, x in sorted(marks) if own == style)
            for style, shape in _MARKS.items()
        }
        yield svg.line("halo", "".join(paths.values()))
        yield from (self._line(style, path) for style, path in paths.items())

    def _spans(self, report: RuleReport) -> list[tuple[State, int, int]]:
        """Returns each state with its first and last pixel. Where turns share a pixel, the worst shows."""
        changes, pixels = report.timelines[self._thread.id].changes, dict[int, State]()
        for change, end in zip(changes, [*(c.turn for c in changes[1:]), self._turns + 1], strict=True):
            start = self._x(change.turn)
            for x in range(start, max(start + 1, self._x(end))):
                pixels[x] = worse(pixels.get(x, change.state), change.state)
        runs = ((state, list(xs)) for state, xs in groupby(pixels, key=pixels.__getitem__))
        return [(state, xs[0], xs[-1] + 1) for state, xs in runs]

    def _legend(self, top: int) -> Iterator[str]:
        for column, (band, name) in enumerate(zip(svg.BANDS, SOURCE_NAMES, strict=True)):
            x = 24 + column * _KEY_WIDTH
            yield svg.area(band, f"M{x} {top - 6}h22v12h-22z")
            yield svg.label(x + 28, top + 4, name)
        for number, style in enumerate(sorted(self._drawn, key=_KEY_ORDER.index)):
            row, column = divmod(number, _KEYS_IN_A_ROW)
            x, y = 24 + column * _KEY_WIDTH, top + _ROW * (row + 1)
            shapes = {**_MARKS, "compaction": "m0-7v14", "incident": "m0-7v14"}
            yield svg.line(style, f"M{x + 11} {y}{shapes[style]}" if style in shapes else f"M{x} {y}h22")
            # Beside the marks of violations, "kept" would read as "obeyed".
            yield svg.label(x + 28, y + 4, "in context" if style == State.KEPT else style)


def _round_step(span: int, most_steps: int) -> int:
    """Returns the least of 1, 2, 5, 10, 20 and so on that covers the span in so many steps."""
    power = 1
    while span > 5 * power * most_steps:
        power *= 10
    return next(n * power for n in (1, 2, 5) if span <= n * power * most_steps)
