"""The searches that the app can start: what each asks for, how it runs, and how its result reads."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lapse.app import look
from lapse.app.dialogs.base import typed_path
from lapse.app.entry_lines import diff_style
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis.caps import Caps
from lapse.errors import LapseError
from lapse.export.repro import check_repro_destination, minimize_to
from lapse.export.searches import Json, bisection_json, comparison_json, repro_json
from lapse.replay.bisect import bisect, expected_bisect_runs
from lapse.replay.compare import Compare, Comparison
from lapse.replay.histories import Wanted
from lapse.replay.layout import patch_columns, rate_table
from lapse.replay.minimize import expected_minimize_runs
from lapse.replay.runner import Runner
from lapse.replay.slices import Slice
from lapse.units import parse_count

Details = Callable[[look.Colours, int], Iterable[Line]]
"""Lines for the given colours and width."""


class Report(NamedTuple):
    sentence: str
    details: Details = lambda colours, width: ()
    found: Slice | None = None
    """What `e` then exports."""
    json: Json | None = None
    """What the command would print of it. None if the search ended in an error."""


class Plan(NamedTuple):
    expected_runs: Callable[[Runner], int]
    run: Callable[[Runner], Report]


class Question(NamedTuple):
    label: str
    hint: str
    default: str = ""


class Method(NamedTuple):
    verb: str
    plan: Callable[[str], Plan]
    """From the answer to its question."""
    question: Question | None = None


def _bisect_plan(_: str) -> Plan:
    def run(runner: Runner) -> Report:
        result = bisect(runner)
        return Report(result.sentence, found=result.slice, json=bisection_json(result))

    return Plan(expected_bisect_runs, run)


def _replay_plan(also: str) -> Plan:
    compare = Compare(_wanted(also))

    def run(runner: Runner) -> Report:
        result = compare.run(runner)
        return Report(result.sentence, partial(_comparison_lines, result), json=comparison_json(result))

    return Plan(compare.expected_runs, run)


def _minimize_plan(destination: str) -> Plan:
    folder, _, native = destination.partition(" as ")
    if not folder:
        raise LapseError("Name the folder for the repro.")
    out = typed_path(folder)
    check_repro_destination(out, False)

    def run(runner: Runner) -> Report:
        repro = minimize_to(runner, out, native=native.strip() or None)
        replaced = [f"Redacted {text}" for text in repro.replaced]
        return Report(
            repro.sentence,
            lambda colours, _: (line((text, colours.muted)) for text in replaced),
            json=repro_json(repro),
        )

    return Plan(expected_minimize_runs, run)


def _wanted(text: str) -> Wanted:
    counts: dict[str, list[int]] = {unit: [] for unit in ("turns", "tokens", "test lines", "read lines")}
    files: list[Path] = []
    for item in filter(None, map(str.strip, text.split(","))):
        count, _, unit = item.partition(" ")
        if unit in counts and parse_count(count):
            counts[unit].append(parse_count(count))
        else:
            files.append(typed_path(item))
    caps = Caps(min(counts["test lines"], default=0), min(counts["read lines"], default=0))
    return Wanted(tuple(counts["turns"]), tuple(counts["tokens"]), tuple(files), caps)


def _comparison_lines(comparison: Comparison, colours: look.Colours, width: int) -> Iterator[Line]:
    heading, *rows = rate_table(comparison)
    yield BLANK
    yield line((heading, colours.muted))
    for arm, row in zip(comparison.arms, rows, strict=True):
        yield line((row, colours.bad if arm.rate.violated else ""), target=arm.example)
    for cells in patch_columns(comparison, width):
        yield line(*((cell, diff_style(cell, colours)) for cell in cells))


METHODS = {
    "replay": Method(
        "Replay",
        _replay_plan,
        Question("Also try", "10 turns, 20k tokens, 40 test lines, 99 read lines, FILE"),
    ),
    "bisect": Method("Bisect", _bisect_plan),
    "minimize": Method(
        "Minimize", _minimize_plan, Question("Repro", "a folder; or FOLDER as claude-code", "repro")
    ),
}
