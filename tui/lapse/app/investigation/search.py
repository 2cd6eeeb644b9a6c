"""The searches that the app can run: what each asks for, its progress, its lines in the pane and its lane."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from lapse.app import keys, theme
from lapse.app.dialogs.base import typed_path
from lapse.app.entry_lines import diff_style
from lapse.app.investigation import plot
from lapse.app.investigation.bands import Cell
from lapse.app.investigation.plot import Lane, Scale
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.diagnosis.caps import Caps
from lapse.errors import LapseError
from lapse.export.report.results import SearchResult, search_result
from lapse.export.repro import Repro, check_repro_destination, minimize_to
from lapse.replay.bisect import bisect, expected_bisect_runs
from lapse.replay.compare import Compare, Comparison, across_agents
from lapse.replay.comparison_text import patch_columns, rate_table
from lapse.replay.histories import ExtraHistories
from lapse.replay.incident import Incident
from lapse.replay.minimize import expected_minimize_runs
from lapse.replay.runner import Estimate, Runner
from lapse.replay.runs import Event, Narrowed, Outcome, Run, RunFinished, RunStarted, Shrunk, Spend, notes_of
from lapse.replay.slices import Slice
from lapse.replay.without import Removal
from lapse.units import counted, parse_count

_SIGNS = {Outcome.VIOLATED: "✗", Outcome.CLEAN: "✓", Outcome.UNTESTED: "○", Outcome.FAILED: "!"}
_BELIEF_BARS = "▁▂▃▄▅▆▇█"
_FAINTEST_BELIEF = 0.02

Details = Callable[[theme.Colours, int], Iterable[Line]]
"""Lines for the given colours and width."""


class FinishedSearch(NamedTuple):
    """How a search ended on one agent."""

    sentence: str
    result: SearchResult | None = None
    """None if it ended in an error."""
    details: Details = lambda colours, width: ()
    found: Slice | None = None
    """The slice that an export then offers."""


class SearchPlan(NamedTuple):
    expected_runs: Callable[[Runner], Estimate]
    run: Callable[[Runner], FinishedSearch]


class Question(NamedTuple):
    label: str
    hint: str
    default: str = ""


class SearchMethod(NamedTuple):
    verb: str
    plan: Callable[[str], SearchPlan]
    """Makes the plan from the answer to `question`."""
    question: Question | None = None
    remark: str = ""
    """What the user should also know before they agree."""


def _bisect_plan(_: str) -> SearchPlan:
    def run(runner: Runner) -> FinishedSearch:
        result = bisect(runner)
        return FinishedSearch(result.sentence, search_result(runner, result), found=result.slice)

    return SearchPlan(expected_bisect_runs, run)


def _replay_plan(also: str, without: tuple[Removal, ...] = (), *, guarded: bool = False) -> SearchPlan:
    compare = Compare(replace(_extra_histories(also), without=without, guarded=guarded))

    def run(runner: Runner) -> FinishedSearch:
        result = compare.run(runner)
        details = partial(_comparison_lines, result)
        return FinishedSearch(result.sentence, search_result(runner, result), details)

    return SearchPlan(compare.expected_runs, run)


def _minimize_plan(destination: str) -> SearchPlan:
    folder, _, native = destination.partition(" as ")
    if not folder:
        raise LapseError("Name the folder for the repro.")
    out = typed_path(folder)
    check_repro_destination(out, False)

    def run(runner: Runner) -> FinishedSearch:
        repro = minimize_to(runner, out, native=native.strip() or None)
        return FinishedSearch(repro.sentence, search_result(runner, repro), partial(_redaction_lines, repro))

    return SearchPlan(expected_minimize_runs, run)


def _extra_histories(text: str) -> ExtraHistories:
    """Parses the further histories that the user typed, such as "10 turns, 20k tokens, FILE"."""
    counts: dict[str, list[int]] = {unit: [] for unit in ("turns", "tokens", "test lines", "read lines")}
    files: list[Path] = []
    for item in filter(None, map(str.strip, text.split(","))):
        count, _, unit = item.partition(" ")
        if unit in counts and parse_count(count):
            counts[unit].append(parse_count(count))
        else:
            files.append(typed_path(item))
    caps = Caps(min(counts["test lines"], default=0), min(counts["read lines"], default=0))
    return ExtraHistories(tuple(counts["turns"]), tuple(counts["tokens"]), tuple(files), caps)


def _comparison_lines(comparison: Comparison, colours: theme.Colours, width: int) -> Iterator[Line]:
    heading, *rows = rate_table(comparison)
    yield BLANK
    yield line((heading, colours.muted))
    for arm, row in zip(comparison.arms, rows, strict=True):
        yield line((row, colours.bad if arm.rate.violated else ""), target=arm.example)
    for cells in patch_columns(comparison, width):
        yield line(*((cell, diff_style(cell, colours)) for cell in cells))


def _redaction_lines(repro: Repro, colours: theme.Colours, width: int) -> list[Line]:
    return [line((f"Redacted {text}", colours.muted)) for text in repro.replaced]


_ALSO_TRY = Question("Also try", "10 turns, 20k tokens, 40 test lines, 99 read lines, FILE")
REPLAY = SearchMethod("Replay", _replay_plan, _ALSO_TRY)
REPLAY_WITH_GUARD = SearchMethod("Replay", partial(_replay_plan, guarded=True), _ALSO_TRY)
BISECT = SearchMethod("Bisect", _bisect_plan)
MINIMIZE = SearchMethod("Minimize", _minimize_plan, Question("Repro", "FOLDER, or FOLDER as AGENT", "repro"))


def proof_of(removal: Removal) -> SearchMethod:
    return SearchMethod("Replay", partial(_replay_plan, without=(removal,)), _ALSO_TRY, removal.description)


class Search:
    """The same search on each of the runners' agents, one after another."""

    def __init__(self, verb: str, runners: Sequence[Runner]) -> None:
        self.verb, self.runners = verb, runners
        self.finished: list[FinishedSearch] = []
        self.lane: Lane | None = None
        self._runs: list[Run] = []
        self._running: dict[int, Slice] = {}
        self._progress: Narrowed | Shrunk | None = None

    @property
    def active(self) -> bool:
        return len(self.finished) < len(self.runners)

    @property
    def found(self) -> tuple[Incident, Slice] | None:
        """The first slice that a bisect found, once all agents have finished."""
        slices = [finished.found for finished in self.finished if finished.found]
        return (self.runners[0].incident, slices[0]) if slices and not self.active else None

    @property
    def results(self) -> list[SearchResult]:
        return [finished.result for finished in self.finished if finished.result]

    def stop(self) -> None:
        for runner in self.runners:
            runner.stop()

    def note(self, event: Event) -> None:
        match event:
            case RunStarted(number, history):
                self._running[number] = history
            case RunFinished(run):
                self._running.pop(run.number, None)
                self._runs.append(run)
            case _:
                self._progress = event
        self.lane = self._new_lane()

    def lines(self, colours: theme.Colours, width: int) -> Iterator[Line]:
        has_several_agents = len(self.runners) > 1
        for runner, finished in zip(self.runners, self.finished, strict=False):
            agent = f"{runner.agent.name}: " if has_several_agents else ""
            yield line((agent + finished.sentence, "bold"))
            yield from finished.details(colours, width)
        if self._across:
            yield line((self._across, "bold"))
        if self.active:
            runner = self.runners[len(self.finished)]
            doing = f"{self.verb}: {runner.incident.name}, on {runner.agent.name}. "
            yield line((doing, "bold"), f"{keys.STOP.label} stops it.")
        if self.found:
            key = (f"{keys.EXPORT.label} ", f"bold {colours.accent}")
            yield line(key, "exports this slice, with the task and the violating turn.")
        yield from (line((f"Note: {text}", colours.warning)) for text in notes_of(self._runs))
        yield BLANK
        yield line((f"{Spend.of(self._runs).phrase}; Enter opens a run", colours.muted))
        if self.active:
            for number, history in self._running.items():
                yield line((f"… {number:>3} {history.label}: running", colours.accent))
        for run in reversed(self._runs):
            remark = f"stored; {run.reason}" if run.stored else run.reason
            if run.simulated or has_several_agents:
                remark = f"{run.agent}; {remark}"
            sign, colour = _mark(run.outcome, colours)
            verdict = f"{sign} {run.number:>3} {run.label}: {run.outcome}"
            yield line((verdict, colour), (f"  {remark}", colours.muted), target=run)

    @property
    def _across(self) -> str:
        return "" if self.active or self.verb != REPLAY.verb else across_agents(self.runners)

    def _new_lane(self) -> Lane | None:
        label = "simulated" if self.runners[0].agent.simulated else self.verb.lower()
        match self._progress:
            case Narrowed(first, last) as narrowed:
                caption = f"turn {first}" if first == last else f"{first} to {last}"
                cells = partial(_bisect_cells, narrowed, list(self._runs))
            case Shrunk(_, turns):
                caption, cells = counted(len(turns), "turn"), partial(_minimize_cells, turns)
            case _:
                return None
        return Lane(label, cells, lambda _, colours: (caption, colours.accent))


def _minimize_cells(turns: Sequence[int], scale: Scale, colours: theme.Colours) -> list[Cell]:
    return plot.marked(scale, ((turn, ("■", colours.accent)) for turn in turns))


def _bisect_cells(narrowed: Narrowed, runs: list[Run], scale: Scale, colours: theme.Colours) -> list[Cell]:
    """Draws the belief as bars; or, where each run is certain, the open interval and the runs themselves."""
    if narrowed.belief:
        masses = [sum(narrowed.belief.get(turn, 0) for turn in turns) for turns in scale.columns()]
        top = max(masses, default=0) or 1
        cells = [plot.EMPTY] * scale.width
        for column, mass in enumerate(masses):
            if mass / top >= _FAINTEST_BELIEF:
                cells[column] = (_BELIEF_BARS[round(mass / top * 7)], colours.accent)
        return cells
    marks = [(run.slice.turn, _mark(run.outcome, colours)) for run in runs]
    if narrowed.first == narrowed.last:
        marks.append((narrowed.first, ("◆", f"bold {colours.accent}")))
    still_open = range(narrowed.first, narrowed.last + 1)
    return plot.marked(scale, marks, plot.filled(scale, still_open, ("═", colours.accent)))


def _mark(outcome: Outcome, colours: theme.Colours) -> Cell:
    by_outcome = {Outcome.VIOLATED: colours.bad, Outcome.CLEAN: colours.good}
    return _SIGNS[outcome], by_outcome.get(outcome, colours.warning)
