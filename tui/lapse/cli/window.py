"""`lapse window`: what filled the context, and what caps would have saved."""

import click

from lapse.cli.options import caps_options, json_option, transcript_options
from lapse.cli.output import print_json, say, say_section
from lapse.diagnosis.as_json import advice_json
from lapse.diagnosis.caps import Caps, WhatIf, recommend, recommended_caps, what_if
from lapse.diagnosis.filling_text import outlook_sentence, rule_distances, tables
from lapse.diagnosis.growth import Filling, filling_at, filling_of
from lapse.diagnosis.open_options import OpenOptions
from lapse.transcript.captions import tokens_caption
from lapse.transcript.model import Thread
from lapse.units import sparkline

_SPARK_WIDTH = 70


@click.command("window")
@transcript_options
@click.option("--turn", type=int, metavar="N", help="One turn's context, in place of the whole thread.")
@caps_options
@json_option
def command(
    open_options: OpenOptions, turn: int | None, cap_tests: int, cap_reads: int, as_json: bool
) -> None:
    """Show what filled the context, and what capping output would have saved.

    Without --cap-tests or --cap-reads, the caps that save most are tried.

    \b
    Examples:
      lapse window SESSION.jsonl --turn 60
      lapse window SESSION.jsonl --cap-tests 20
    """
    diagnosis = open_options.diagnose()
    thread, project = diagnosis.transcript.thread(open_options.thread), diagnosis.transcript.project
    if turn is None:
        filling, at = filling_of(thread, project), len(thread.turns)
        heading = "The whole thread, with each entry counted once"
    else:
        filling, at = filling_at(thread, turn, project), turn
        heading = f"Turn {turn}: {tokens_caption(thread.turn(turn))}"
    distances = rule_distances(diagnosis, thread, at) if at else {}
    caps = Caps(cap_tests, cap_reads) if cap_tests or cap_reads else recommended_caps(thread)
    estimate = what_if(thread, caps) if any(caps) else None
    if as_json:
        print_json(
            {"thread": thread.id, "turn": turn, "rules": distances, **_as_json(thread, filling, estimate)}
        )
        return
    say(heading, bold=True)
    for title, rows in tables(filling, distances):
        say_section(title, [row.text for row in rows])
    say(f"\n{outlook_sentence(filling.outlook)}")
    if estimate:
        recorded = [each.input_tokens for each in thread.turns]
        say_section("What if", [*(advice.sentence for advice in recommend(thread)), estimate.sentence])
        say(f"  recorded {sparkline(recorded, _SPARK_WIDTH)}")
        say(f"  capped   {sparkline(estimate.curve, _SPARK_WIDTH, max(recorded, default=0))}")


def _as_json(thread: Thread, filling: Filling, estimate: WhatIf | None) -> dict[str, object]:
    return {
        "sources": filling.sources._asdict(),
        "tools": [share._asdict() for share in filling.tools],
        "files": [share._asdict() for share in filling.files],
        "rereads": [share._asdict() for share in filling.rereads],
        "largest": [
            {"line": e.line, "kind": e.kind, "name": e.name, "tokens": e.tokens} for e in filling.largest
        ],
        "growth_per_turn": filling.outlook.growth,
        "limit": filling.outlook.limit or None,
        "turns_left": filling.outlook.turns_left,
        "caps": [advice_json(advice) for advice in recommend(thread)],
        "what_if": estimate
        and {
            **estimate.caps._asdict(),
            "input_tokens": estimate.curve,
            "compaction": estimate.compaction,
            "moved_to": estimate.moved_to,
            "message": estimate.sentence,
        },
    }
