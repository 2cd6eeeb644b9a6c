"""`lapse context`: what the model received at a turn."""

import click

from lapse.cli.options import json_option, reading_options
from lapse.cli.output import note, print_json, say
from lapse.diagnosis.opening import Opening
from lapse.transcript.captions import entry_caption, tokens_caption
from lapse.transcript.entry import Entry
from lapse.units import counted


@click.command("context")
@reading_options
@click.option("--turn", "number", type=int, help="The turn, counted from 1. By default, the last.")
@json_option
def command(opening: Opening, number: int | None, as_json: bool) -> None:
    """Print what the model received at a turn.

    \b
    Example:
      lapse context SESSION.jsonl --turn 38
    """
    transcript = opening.load()
    thread = transcript.thread(opening.thread)
    turn = thread.turn(len(thread.turns) if number is None else number)
    if transcript.damage:
        note(f"{counted(len(transcript.damage), 'damaged line')} met; `lapse report` lists them")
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
