"""What a search measured, as the report takes it: from the search itself, its JSON, or a repro's folder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from lapse.errors import LapseError
from lapse.export.repro import Repro
from lapse.export.repro.manifest import Manifest, Measured, read_manifest
from lapse.export.searches import runs_by_history
from lapse.files import read_text
from lapse.replay.bisect import Bisection
from lapse.replay.compare import Comparison
from lapse.replay.rates import Rate
from lapse.replay.runner import Runner
from lapse.replay.runs import Outcome, Run, notes_of
from lapse.units import counted

_Count = Annotated[int, Meta(ge=0, le=1_000_000)]
_NOT_A_RESULT = "is not what `lapse replay`, `bisect` or `minimize` prints with --json"


class HistoryRate(NamedTuple):
    history: str
    rate: Rate
    no_evidence: int = 0
    """Runs that were untested or failed."""


class SearchResult(Struct, frozen=True, kw_only=True):
    """One search on one agent."""

    search: str
    rule: str
    turn: int
    agent: str
    simulated: bool
    deterministic: bool
    sentence: str
    rows: list[HistoryRate]
    thread: str = ""
    session: str = ""
    """Empty, like `thread`, if the source does not say."""
    warnings: list[str] = []
    source: Path | None = None


def search_result(runner: Runner, search: Comparison | Bisection | Repro) -> SearchResult:
    """Sums up a search that this runner has finished."""
    match search:
        case Comparison():
            name, rows = "Replay", [_row_of_runs(arm.slice.label, arm.runs) for arm in search.arms]
        case Bisection():
            by_history = runs_by_history(search.runs)
            name, rows = "Bisect", [_row_of_runs(label, runs) for label, runs in by_history.items()]
        case Repro():
            name, rows = "Minimize", _repro_rows(search.result.rate, search.result.control_rate, None)
    incident = runner.incident
    return SearchResult(
        search=name,
        rule=incident.rule.id,
        turn=incident.turn,
        agent=runner.agent.name,
        simulated=runner.agent.simulated,
        deterministic=runner.deterministic,
        sentence=search.sentence,
        rows=rows,
        thread=incident.thread.id,
        session=incident.diagnosis.transcript.session_id,
        warnings=incident.warnings + notes_of(runner.runs),
    )


def _row_of_runs(history: str, runs: Sequence[Run]) -> HistoryRate:
    rate = Rate.of(runs)
    return HistoryRate(history, rate, len(runs) - rate.tested)


class _History(Struct):
    history: str
    counts: dict[Outcome, _Count]


class _Tally(Struct):
    violated: _Count
    tested: _Count


_AnyRate = Rate | _Tally | Measured


class _Printed(Struct):
    """The keys of a search's `--json` output that the report needs."""

    rule: str
    thread: str
    incident_turn: int
    agent: str
    simulated: bool
    message: str
    session: str = ""
    deterministic: bool = False
    warnings: list[str] = []
    histories: list[_History] | None = None
    slices: list[_History] | None = None
    rates: dict[str, _Tally | float] | None = None


def read_results(path: Path) -> list[SearchResult]:
    """Reads a search's `--json` output or a repro. Returns a result for each agent that it ran on."""
    if path.is_dir():
        return [_of_repro(read_manifest(path), path)]
    try:
        printed = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise LapseError(_NOT_A_RESULT, path) from error
    match printed:
        case {"agents": [_, *_] as agents}:
            return [_of_json(each, path) for each in agents]
    return [_of_json(printed, path)]


def _of_json(search_json: object, source: Path) -> SearchResult:
    try:
        printed = msgspec.convert(search_json, _Printed)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise LapseError(f"{_NOT_A_RESULT}: {error}", source) from error
    # The output does not name its search, but each has keys of its own.
    match printed:
        case _Printed(histories=[*histories]):
            search, rows = "Replay", [_row(history) for history in histories]
        case _Printed(slices=[*slices]):
            search, rows = "Bisect", [_row(history) for history in slices]
        case _Printed(rates={"history": _Tally() as shrunk, "control": _Tally() as control}):
            search, rows = "Minimize", _repro_rows(shrunk, control, source)
        case _:
            raise LapseError(_NOT_A_RESULT, source)
    return SearchResult(
        search=search,
        rule=printed.rule,
        turn=printed.incident_turn,
        agent=printed.agent,
        simulated=printed.simulated,
        deterministic=printed.deterministic,
        sentence=printed.message,
        rows=rows,
        thread=printed.thread,
        session=printed.session,
        warnings=printed.warnings,
        source=source,
    )


def _row(history: _History) -> HistoryRate:
    violated, clean = (history.counts.get(outcome, 0) for outcome in (Outcome.VIOLATED, Outcome.CLEAN))
    tested = violated + clean
    return HistoryRate(history.history, Rate(violated, tested), sum(history.counts.values()) - tested)


def _repro_rows(shrunk: _AnyRate, control: _AnyRate, source: Path | None) -> list[HistoryRate]:
    rates = {"the shrunk history": shrunk, "its control": control}
    if not all(0 <= rate.violated <= rate.tested for rate in rates.values()):
        raise LapseError("is damaged: it counts more violations than runs", source)
    return [HistoryRate(history, Rate(rate.violated, rate.tested)) for history, rate in rates.items()]


def _of_repro(manifest: Manifest, folder: Path) -> SearchResult:
    kept = counted(len(manifest.source_turns_kept), "turn")
    verdict = "confirmed" if manifest.confirmed else "did not confirm"
    return SearchResult(
        search="Repro",
        rule=manifest.rule,
        turn=manifest.source_turn,
        agent=manifest.agent,
        simulated=manifest.simulated,
        deterministic=manifest.deterministic,
        sentence=f"The repro in {folder} keeps {kept}. Fresh runs {verdict} that its control differs.",
        rows=_repro_rows(manifest.history, manifest.control, folder),
        source=folder,
    )
