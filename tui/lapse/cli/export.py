"""`lapse export`: a range of turns, as a small transcript."""

from pathlib import Path

import click

from lapse.cli.options import json_option, redact_option, transcript_options
from lapse.cli.output import print_json, say
from lapse.diagnosis.opening import Opening
from lapse.export.transcript import check_destination, export_turns, parse_turns, preview_turns
from lapse.units import counted

_MOST_LINES_SHOWN = 20


@click.command("export", short_help="Write a range of turns as a small transcript.")
@transcript_options
@click.option(
    "--turns", required=True, metavar="A:B", help="The first and last turn. Either may be left out; N is N:N."
)
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="PATH", help="The file to write."
)
@click.option("--force", is_flag=True, help="Replace the file and its ledger if they exist.")
@redact_option
@click.option("--dry-run", is_flag=True, help="Show what would be redacted, and write nothing.")
@json_option
def command(
    opening: Opening, turns: str, out: Path, force: bool, redact: bool, dry_run: bool, as_json: bool
) -> None:
    """Write a range of turns as chat JSONL, with the ledger beside it. No agent is run.

    The export opens with the same verdicts on those turns. It holds their whole context,
    with keys, passwords, email addresses and home paths replaced. Read it before you share it.

    \b
    Example:
      lapse export SESSION.jsonl --turns 38:71 --out incident.jsonl
    """
    diagnosis = opening.diagnose()
    thread = diagnosis.transcript.thread(opening.thread)
    first, last = parse_turns(turns, thread)
    if dry_run:
        check_destination(diagnosis, out, force)
        replaced = preview_turns(diagnosis, thread, first, last) if redact else []
        if as_json:
            print_json({"out": None, "replaced": replaced})
        else:
            _say_replaced("Would replace", replaced, len(replaced))
            say("Nothing was written.")
        return
    export = export_turns(diagnosis, thread, first, last, out, force, redact)
    if as_json:
        ledger = str(export.ledger) if export.ledger else None
        print_json(
            {
                "out": str(export.path),
                "ledger": ledger,
                "source_turns": export.turns,
                "replaced": export.replaced,
            }
        )
    else:
        say(export.sentence)
        if redact:
            _say_replaced("Replaced", export.replaced, _MOST_LINES_SHOWN)


def _say_replaced(verb: str, replaced: list[str], most: int) -> None:
    say(f"{verb} {counted(len(replaced), 'value')}{':' if replaced else '.'}")
    for line in replaced[:most]:
        say(f"  {line}")
    if len(replaced) > most:
        say(f"  and {len(replaced) - most:,} more, which --dry-run lists")
