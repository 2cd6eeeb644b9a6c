"""`lapse export`: the incident report, or a range of turns as a small transcript."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
from msgspec.structs import replace

from lapse.cli.options import PATH, json_option, redact_option, transcript_options
from lapse.cli.output import print_json, say
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.result import Diagnosis
from lapse.errors import LapseError
from lapse.export.report.results import read_results
from lapse.export.report.subject import subject_of
from lapse.export.report.writing import IncidentReport, check_report_destination, is_report_name
from lapse.export.transcript import check_destination, draft_turns, parse_turns
from lapse.transcript.model import Thread
from lapse.units import counted

_MOST_LINES_SHOWN = 20


class _WriteOptions(NamedTuple):
    out: Path
    force: bool
    redact: bool
    dry_run: bool


class _Exported(NamedTuple):
    replaced: list[str]
    sentence: str = "Nothing was written."
    json: dict[str, object] | None = None


@click.command("export", short_help="Write the incident report, or a range of turns as a transcript.")
@transcript_options
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The file to write. A .md name gets the report.",
)
@click.option(
    "--turns",
    metavar="A:B",
    help="A transcript's first and last turn. Either may be left out.  [default: all]",
)
@click.option(
    "--results",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="For the report: a search's --json output, or a repro. May repeat.",
)
@click.option("--force", is_flag=True, help="Replace the file, and its chart or ledger, if they exist.")
@redact_option
@click.option("--dry-run", is_flag=True, help="Show what would be redacted, and write nothing.")
@json_option
def command(
    open_options: OpenOptions,
    out: Path,
    turns: str | None,
    results: tuple[Path, ...],
    force: bool,
    redact: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Write the incident report with its chart, or turns as chat JSONL with their ledger. No agent is run.

    Exported turns hold their whole context, and open with the same verdicts. Keys, passwords, email
    addresses and account names are replaced. Read the file before you share it.

    \b
    Examples:
      lapse export SESSION.jsonl --out report.md --results bisect.json
      lapse export SESSION.jsonl --turns 38:71 --out incident.jsonl
    """
    is_report = is_report_name(out)
    if is_report and turns is not None:
        raise LapseError("a report covers the whole session; leave out --turns, or name a .jsonl file")
    if results and not is_report:
        raise LapseError("--results is for the report; name a .md file with --out")
    if is_report:
        open_options = replace(open_options, sought=("rule", "violation"))
    diagnosis, writing = open_options.diagnose(), _WriteOptions(out, force, redact, dry_run)
    thread = diagnosis.transcript.thread(open_options.thread)
    if is_report:
        done = _report(diagnosis, thread, results, writing)
    else:
        done = _transcript(diagnosis, thread, ":" if turns is None else turns, writing)
    if as_json:
        print_json({**(done.json or {"out": None}), "replaced": done.replaced})
    elif dry_run:
        _say_replaced("Would replace", done.replaced, len(done.replaced))
        say(done.sentence)
    else:
        say(done.sentence)
        if redact:
            _say_replaced("Replaced", done.replaced, _MOST_LINES_SHOWN)


def _report(diagnosis: Diagnosis, thread: Thread, files: Sequence[Path], writing: _WriteOptions) -> _Exported:
    check_report_destination(diagnosis, writing.out, writing.force)
    results = [result for file in files for result in read_results(file)]
    subject = subject_of(diagnosis, thread, results).with_results(results)
    report = IncidentReport(subject, writing.out, writing.redact)
    if writing.dry_run:
        return _Exported(report.replaced)
    sentence = report.write(writing.force)
    return _Exported(report.replaced, sentence, {"out": str(report.path), "chart": str(report.chart_path)})


def _transcript(diagnosis: Diagnosis, thread: Thread, turns: str, writing: _WriteOptions) -> _Exported:
    draft = draft_turns(diagnosis, thread, *parse_turns(turns, thread), writing.redact)
    if writing.dry_run:
        check_destination(diagnosis, writing.out, writing.force)
        return _Exported(draft.redaction.replaced)
    export = draft.save(writing.out, writing.force)
    ledger = str(export.ledger) if export.ledger else None
    return _Exported(
        export.replaced,
        export.sentence,
        {"out": str(export.path), "ledger": ledger, "source_turns": export.turns},
    )


def _say_replaced(verb: str, replaced: list[str], most: int) -> None:
    say(f"{verb} {counted(len(replaced), 'value')}{':' if replaced else '.'}")
    for line in replaced[:most]:
        say(f"  {line}")
    if len(replaced) > most:
        say(f"  and {len(replaced) - most:,} more, which --dry-run lists")
