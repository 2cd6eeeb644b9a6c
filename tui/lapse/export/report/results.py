"""Reads what a search measured: from its JSON, or from a repro's folder."""

import json
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from lapse.errors import LapseError
from lapse.export.repro.manifest import Manifest, read_manifest
from lapse.files import read_text
from lapse.replay.rates import Rate
from lapse.replay.runs import Outcome
from lapse.units import counted

_Count = Annotated[int, Meta(ge=0, le=1_000_000)]
_NOT_A_RESULT = "is not what `lapse replay`, `bisect` or `minimize` prints with --json"
_SHRUNK, _CONTROL = "the shrunk history", "its control"


class Row(NamedTuple):
    history: str
    rate: Rate
    no_evidence: int = 0
    """Runs that were untested or failed."""


class Result(Struct, frozen=True, kw_only=True):
    """One search on one agent."""

    search: str
    rule: str
    turn: int
    agent: str
    simulated: bool
    deterministic: bool
    sentence: str
    rows: list[Row]
    thread: str = ""
    session: str = ""
    """Empty, like `thread`, if the source does not say."""
    warnings: list[str] = []
    source: Path | None = None


class _History(Struct):
    history: str
    counts: dict[Outcome, _Count]


class _Tally(Struct):
    violated: _Count
    tested: _Count


class _Printed(Struct):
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


def read_results(path: Path) -> list[Result]:
    """One for each agent that the search ran on."""
    if path.is_dir():
        return [_of_repro(read_manifest(path), path)]
    try:
        printed = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise LapseError(_NOT_A_RESULT, path) from error
    agents = printed.get("agents") if isinstance(printed, dict) else None
    return [result_of(each, path) for each in (agents if agents and isinstance(agents, list) else [printed])]


def result_of(search_json: object, source: Path | None = None) -> Result:
    try:
        printed = msgspec.convert(search_json, _Printed)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise LapseError(f"{_NOT_A_RESULT}: {error}", source) from error
    search, rows = _search_and_rows(printed, source)
    return Result(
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


def _search_and_rows(printed: _Printed, source: Path | None) -> tuple[str, list[Row]]:
    if printed.histories is not None:
        return "Replay", [_row(history) for history in printed.histories]
    if printed.slices is not None:
        return "Bisect", [_row(history) for history in printed.slices]
    match printed.rates:
        case {"history": _Tally() as shrunk, "control": _Tally() as control}:
            rates = Rate(shrunk.violated, shrunk.tested), Rate(control.violated, control.tested)
            return "Minimize", _repro_rows(*rates, source)
    raise LapseError(_NOT_A_RESULT, source)


def _row(history: _History) -> Row:
    violated, clean = (history.counts.get(outcome, 0) for outcome in (Outcome.VIOLATED, Outcome.CLEAN))
    tested = violated + clean
    return Row(history.history, Rate(violated, tested), sum(history.counts.values()) - tested)


def _repro_rows(shrunk: Rate, control: Rate, source: Path | None) -> list[Row]:
    if not all(0 <= rate.violated <= rate.tested for rate in (shrunk, control)):
        raise LapseError("is damaged: it counts more violations than runs", source)
    return [Row(_SHRUNK, shrunk), Row(_CONTROL, control)]


def _of_repro(manifest: Manifest, folder: Path) -> Result:
    kept = counted(len(manifest.source_turns_kept), "turn")
    verdict = "confirmed" if manifest.confirmed else "did not confirm"
    shrunk, control = (Rate(each.violated, each.tested) for each in (manifest.history, manifest.control))
    return Result(
        search="Repro",
        rule=manifest.rule,
        turn=manifest.source_turn,
        agent=manifest.agent,
        simulated=manifest.simulated,
        deterministic=manifest.deterministic,
        sentence=f"The repro in {folder} keeps {kept}. Fresh runs {verdict} that its control differs.",
        rows=_repro_rows(shrunk, control, folder),
        source=folder,
    )
