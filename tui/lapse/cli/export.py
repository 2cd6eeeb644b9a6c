"""`lapse export`: a range of turns, as a small transcript."""

from pathlib import Path

import click

from lapse.cli.options import json_option, transcript_options
from lapse.cli.output import print_json, say
from lapse.diagnosis.opening import Opening
from lapse.export.transcript import export_turns, parse_turns


@click.command("export", short_help="Write a range of turns as a small transcript.")
@transcript_options
@click.option(
    "--turns", required=True, metavar="A:B", help="The first and last turn. Either may be left out; N is N:N."
)
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="PATH", help="The file to write."
)
@click.option("--force", is_flag=True, help="Replace the file and its ledger if they exist.")
@json_option
def command(opening: Opening, turns: str, out: Path, force: bool, as_json: bool) -> None:
    """Write a range of turns as chat JSONL, with the ledger beside it. No agent is run.

    The export opens with the same verdicts on those turns. It holds their whole context, unredacted.

    \b
    Example:
      lapse export SESSION.jsonl --turns 38:71 --out incident.jsonl
    """
    diagnosis = opening.diagnose()
    thread = diagnosis.transcript.thread(opening.thread)
    export = export_turns(diagnosis, thread, *parse_turns(turns, thread), out, force)
    if as_json:
        ledger = str(export.ledger) if export.ledger else None
        print_json({"out": str(export.path), "ledger": ledger, "source_turns": export.turns})
    else:
        say(export.sentence)
