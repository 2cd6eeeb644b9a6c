"""One replay or bisect as the app follows it: its state, its lines in the pane, and its lane on the chart."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lapse.app import look
from lapse.app.entry_lines import diff_style
from lapse.app.investigation import plot
from lapse.app.investigation.lanes import Lane
from lapse.app.investigation.scale import Scale
from lapse.app.widgets.document import BLANK, Line, line
from lapse.replay.bisect import Bisection, bisect, expected_bisect_runs
from lapse.replay.compare import Comparison, compare, expected_compare_runs
from lapse.replay.incident import Incident
from lapse.replay.runner import Runner
from lapse.replay.runs import Event, Narrowed, Outcome, Run, RunFinished, RunStarted
from lapse.replay.slices import Slice
from lapse.units import counted

_SIGNS = {Outcome.VIOLATED: "✗", Outcome.CLEAN: "✓", Outcome.UNTESTED: "○", Outcome.FAILED: "!"}
_PATCH_LINES = 30


class Method(NamedTuple):
    verb: str
    run: Callable[[Runner], Bisection | Comparison]
    expected_runs: Callable[[Runner], int]


METHODS = {
    "replay": Method("Replay", compare, expected_compare_runs),
    "bisect": Method("Bisect", bisect, expected_bisect_runs),
}


class Search:
    def __init__(self, method: Method, runner: Runner) -> None:
        self.method, self.runner = method, runner
        self.result: Bisection | Comparison | None = None
        self.failure = ""
        self._runs: list[Run] = []
        self._running: dict[int, Slice] = {}
        self._interval: Narrowed | None = None

    @property
    def active(self) -> bool:
        return self.result is None and not self.failure

    @property
    def found(self) -> tuple[Incident, Slice] | None:
        if isinstance(self.result, Bisection) and self.result.slice:
            return self.runner.incident, self.result.slice
        return None

    def note(self, event: Event) -> None:
        match event:
            case RunStarted(number, history):
                self._running[number] = history
            case RunFinished(run):
                self._running.pop(run.number, None)
                self._runs.append(run)
            case Narrowed():
                self._interval = event

    def lines(self, colours: look.Colours) -> Iterator[Line]:
        incident, agent = self.runner.incident, self.runner.agent
        if self.result or self.failure:
            yield line((self.result.sentence if self.result else self.failure, "bold"))
        else:
            yield line(
                (f"{self.method.verb}: {incident.rule.id}, on {agent.name}. ", "bold"), "Esc stops it."
            )
        if self.found:
            yield line(
                ("e ", f"bold {colours.accent}"), "exports this slice, with the task and the violating turn."
            )
        if isinstance(self.result, Comparison):
            yield from _arm_lines(self.result, colours)
        yield BLANK
        simulated = "simulated " if agent.simulated else ""
        yield line((f"{counted(len(self._runs), simulated + 'run')}; Enter opens one", colours.muted))
        for number, history in self._running.items() if self.active else ():
            yield line((f"… {number:>3} {history.label}: running", colours.accent))
        for run in reversed(self._runs):
            verdict = (
                f"{_SIGNS[run.outcome]} {run.number:>3} {run.label}: {run.outcome}",
                _colour(run.outcome, colours),
            )
            yield line(verdict, (f"  {run.reason}", colours.muted), target=run)

    def lane(self) -> Lane | None:
        if self.method is not METHODS["bisect"]:
            return None
        runs, interval = list(self._runs), self._interval

        def cells(scale: Scale, colours: look.Colours) -> list[plot.Cell]:
            open_turns = range(interval.first, interval.last + 1) if interval else range(0)
            ground = [
                ("═", colours.accent)
                if any(turn in open_turns for turn in scale.turns_at(column))
                else plot.EMPTY
                for column in range(scale.width)
            ]
            marks = [(run.slice.turn, (_SIGNS[run.outcome], _colour(run.outcome, colours))) for run in runs]
            marks += [(open_turns[0], ("◆", f"bold {colours.accent}"))] if len(open_turns) == 1 else []
            return plot.marked(scale, marks, ground)

        def caption(turn: int, colours: look.Colours) -> plot.Cell:
            if interval is None:
                return plot.EMPTY
            one = interval.first == interval.last
            return (
                f"turn {interval.first}" if one else f"{interval.first} to {interval.last}"
            ), colours.accent

        return Lane("simulated" if self.runner.agent.simulated else "bisect", cells, caption)


def run_text(run: Run) -> str:
    sections = {"Patch": run.patch, "Output": run.output, "Errors": run.errors}
    return "\n\n".join(
        [run.sentence, *(f"@@ {name}\n{text.rstrip()}" for name, text in sections.items() if text)]
    )


def _arm_lines(comparison: Comparison, colours: look.Colours) -> Iterator[Line]:
    for arm in comparison.arms:
        yield BLANK
        verdict = (f"{_SIGNS[arm.outcome]} {arm.outcome}", f"bold {_colour(arm.outcome, colours)}")
        yield line((f"{arm.slice.label}  ", "bold"), verdict, target=arm.example)
        patch = arm.example.patch.rstrip("\n") if arm.example else ""
        for text in patch.split("\n")[:_PATCH_LINES] if patch else ["(no patch)"]:
            yield line((text, diff_style(text, colours)), target=arm.example, indent=2)


def _colour(outcome: Outcome, colours: look.Colours) -> str:
    return {Outcome.VIOLATED: colours.bad, Outcome.CLEAN: colours.good}.get(outcome, colours.warning)
