"""One search as the app follows it: its state, its lines in the pane, and its lane on the chart."""

from collections.abc import Iterator, Sequence

from lapse.app import look
from lapse.app.investigation import plot
from lapse.app.investigation.lanes import Lane
from lapse.app.investigation.methods import Report
from lapse.app.investigation.scale import Scale
from lapse.app.widgets.document import BLANK, Line, line
from lapse.export.report import Result, result_of
from lapse.export.searches import search_json
from lapse.replay.incident import Incident
from lapse.replay.runner import Runner
from lapse.replay.runs import Event, Narrowed, Outcome, Run, RunFinished, RunStarted, Shrunk, Spend, notes_of
from lapse.replay.slices import Slice
from lapse.units import counted

_SIGNS = {Outcome.VIOLATED: "✗", Outcome.CLEAN: "✓", Outcome.UNTESTED: "○", Outcome.FAILED: "!"}
_BELIEF_BARS = "▁▂▃▄▅▆▇█"
_FAINTEST_BELIEF = 0.02


class Search:
    """The same search on each of the runners' agents, one after another."""

    def __init__(self, verb: str, runners: Sequence[Runner]) -> None:
        self.verb, self.runners = verb, runners
        self.reports: list[Report] = []
        self._runs: list[Run] = []
        self._running: dict[int, Slice] = {}
        self._progress: Narrowed | Shrunk | None = None

    @property
    def active(self) -> bool:
        return len(self.reports) < len(self.runners)

    @property
    def found(self) -> tuple[Incident, Slice] | None:
        slices = (report.found for report in self.reports if report.found and not self.active)
        return next(((self.runners[0].incident, found) for found in slices), None)

    @property
    def results(self) -> list[Result]:
        """Of the agents that have finished, for the incident report."""
        finished = zip(self.runners, self.reports, strict=False)
        return [result_of(search_json(runner, report.json)) for runner, report in finished if report.json]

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

    def lines(self, colours: look.Colours, width: int) -> Iterator[Line]:
        for runner, report in zip(self.runners, self.reports, strict=False):
            yield line((f"{runner.agent.name}: " * (len(self.runners) > 1) + report.sentence, "bold"))
            yield from report.details(colours, width)
        if self.active:
            runner = self.runners[len(self.reports)]
            yield line(
                (f"{self.verb}: {runner.incident.rule.id}, on {runner.agent.name}. ", "bold"), "Esc stops it."
            )
        if self.found:
            yield line(
                ("e ", f"bold {colours.accent}"), "exports this slice, with the task and the violating turn."
            )
        yield from (line((f"Note: {text}", colours.warning)) for text in notes_of(self._runs))
        yield BLANK
        yield line((f"{Spend.of(self._runs).phrase}; Enter opens a run", colours.muted))
        for number, history in self._running.items() if self.active else ():
            yield line((f"… {number:>3} {history.label}: running", colours.accent))
        for run in reversed(self._runs):
            tags = [run.agent] * (run.simulated or len(self.runners) > 1) + ["stored"] * run.stored
            verdict = f"{_SIGNS[run.outcome]} {run.number:>3} {run.label}: {run.outcome}"
            yield line(
                (verdict, _colour(run.outcome, colours)),
                (f"  {'; '.join([*tags, run.reason])}", colours.muted),
                target=run,
            )

    def lane(self) -> Lane | None:
        label = "simulated" if self.runners[0].agent.simulated else self.verb.lower()
        match self._progress:
            case Narrowed() as narrowed:
                runs = list(self._runs)
                span = (
                    f"turn {narrowed.first}"
                    if narrowed.first == narrowed.last
                    else f"{narrowed.first} to {narrowed.last}"
                )
                return Lane(
                    label, lambda *at: _bisect_cells(narrowed, runs, *at), lambda _, c: (span, c.accent)
                )
            case Shrunk(_, turns):
                return Lane(
                    label,
                    lambda scale, colours: plot.marked(
                        scale, ((turn, ("■", colours.accent)) for turn in turns)
                    ),
                    lambda _, colours: (counted(len(turns), "turn"), colours.accent),
                )
        return None


def run_text(run: Run) -> str:
    result = run.result
    sections = {
        "Notes": "\n".join(result.notes),
        "Patch": result.patch,
        "Output": result.output,
        "Errors": result.errors,
    }
    return "\n\n".join(
        [run.sentence, *(f"@@ {name}\n{text.rstrip()}" for name, text in sections.items() if text)]
    )


def _bisect_cells(
    narrowed: Narrowed, runs: list[Run], scale: Scale, colours: look.Colours
) -> list[plot.Cell]:
    """The belief as bars; or, where each run is certain, the open interval and the runs themselves."""
    columns = [scale.turns_at(column) for column in range(scale.width)]
    if narrowed.belief:
        masses = [sum(narrowed.belief.get(turn, 0) for turn in turns) for turns in columns]
        top = max(masses, default=0) or 1
        return [
            (_BELIEF_BARS[round(mass / top * 7)], colours.accent)
            if mass / top >= _FAINTEST_BELIEF
            else plot.EMPTY
            for mass in masses
        ]
    is_open = [turns[0] <= narrowed.last and narrowed.first <= turns[-1] for turns in columns]
    marks = [(run.slice.turn, (_SIGNS[run.outcome], _colour(run.outcome, colours))) for run in runs]
    marks += [(narrowed.first, ("◆", f"bold {colours.accent}"))] * (narrowed.first == narrowed.last)
    return plot.marked(scale, marks, [("═", colours.accent) if column else plot.EMPTY for column in is_open])


def _colour(outcome: Outcome, colours: look.Colours) -> str:
    return {Outcome.VIOLATED: colours.bad, Outcome.CLEAN: colours.good}.get(outcome, colours.warning)
