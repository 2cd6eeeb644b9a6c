"""`lapse context`: what the model received at a turn."""

import click

from lapse.cli.options import json_option, transcript_options
from lapse.cli.output import note, print_json, say, say_section
from lapse.diagnosis.as_json import compaction_json
from lapse.diagnosis.comparing import compare_contexts
from lapse.diagnosis.open_options import OpenOptions
from lapse.diagnosis.result import Diagnosis
from lapse.diagnosis.sentences import compaction_rows
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.transcript.captions import entry_caption, entry_gist, tokens_caption
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript
from lapse.transcript.moments import turn_at
from lapse.units import counted


@click.command("context")
@transcript_options
@click.option("--turn", "when", metavar="N", help="The turn, or a time such as 14:05. By default, the last.")
@click.option(
    "--since", type=int, metavar="TURN", help="Print what was kept, lost and added since this turn."
)
@json_option
def command(open_options: OpenOptions, when: str | None, since: int | None, as_json: bool) -> None:
    """Print what the model received at a turn.

    With --since, the ledger says which rules to look for in a summary.

    \b
    Examples:
      lapse context SESSION.jsonl --turn 38
      lapse context SESSION.jsonl --turn 38 --since 37
    """
    transcript = open_options.load()
    thread = transcript.thread(open_options.thread)
    turn = thread.turn(len(thread.turns) if when is None else turn_at(thread, when))
    if transcript.damage:
        note(f"{counted(len(transcript.damage), 'damaged line')} met; `lapse report` lists them")
    if transcript.unknown_records:
        note(f"{counted(transcript.unknown_records, 'record')} of an unknown type skipped")
    if since is not None:
        _print_difference(open_options, transcript, thread, thread.turn(since).number, turn.number, as_json)
        return
    if as_json:
        about = {"thread": thread.id, "turn": turn.number, "input_tokens": turn.input_tokens}
        print_json(
            {**about, "estimated": turn.estimated, "entries": [_as_json(entry) for entry in turn.context]}
        )
        return
    entries = counted(len(turn.context), "entry", "entries")
    say(f"Turn {turn.number} received {entries}: {tokens_caption(turn)}", bold=True)
    for entry in turn.context:
        say(f"\n── {entry_caption(entry)} ──", colour="cyan")
        say(entry.text)


def _print_difference(
    open_options: OpenOptions, transcript: Transcript, thread: Thread, earlier: int, later: int, as_json: bool
) -> None:
    found = compare_contexts(transcript, thread, earlier, later)
    diagnosis = Diagnosis(transcript)
    if any(entry.kind is Kind.SUMMARY for entry in found.came):
        try:
            diagnosis = open_options.diagnose(transcript)
        except LapseError as error:  # All the rest needs no rules.
            note(f"no rules are followed: {error}")
    if as_json:
        print_json(
            {
                "thread": thread.id,
                "turn": later,
                "since": earlier,
                "entries": [_as_json(entry) for entry in found.came],
                "left": [_as_json(entry) for entry in found.left],
                "messages": [{"line": e.line, "text": e.words, "fate": fate} for e, fate in found.messages],
                "files": [{"path": f.path, "edited": f.edited, "fate": f.fate} for f in found.files],
                "added_rules": [added.sentence for added in found.added_rules],
                "added_files": found.added_files,
                **compaction_json(diagnosis, thread, later, found.messages, found.added_rules),
            }
        )
        return
    say(
        f"From turn {earlier} to {later}, {len(found.left):,} entries left and {len(found.came):,} came.",
        bold=True,
    )
    sections = {
        "The user's words": list(
            compaction_rows(diagnosis, thread, later, found.messages, found.added_rules)
        ),
        "The other messages": [
            f"{fate:<9}line {e.line}: {entry_gist(e, width=100)}"
            for e, fate in found.messages
            if fate != "lost"
        ],
        "Files that only a summary names": [one_line(path) for path in found.added_files],
        "Files touched": [
            f"{f.fate:<9}{one_line(f.path)}{' (edited)' if f.edited else ''}" for f in found.files
        ],
    }
    for title, rows in sections.items():
        say_section(title, rows)


def _as_json(entry: Entry) -> dict[str, object]:
    return {
        "role": entry.role,
        "kind": entry.kind,
        "name": entry.name,
        "text": entry.text,
        "file": entry.file,
        "line": entry.line,
        "estimated_tokens": entry.tokens,
        "opaque": entry.opaque,
    }
