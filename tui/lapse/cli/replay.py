"""`lapse replay`: the task under several histories."""

import shutil
from pathlib import Path

import click

from lapse.cli.agent_options import AgentOptions, agent_options
from lapse.cli.agent_runs import agent_label, agreed, print_searches, status_of
from lapse.cli.options import PATH, TOKENS, caps_options, json_option, redact_option, transcript_options
from lapse.cli.output import DIFF_COLOURS, finish, note, say, say_parts
from lapse.diagnosis.caps import Caps
from lapse.diagnosis.open_options import OpenOptions
from lapse.export.searches import comparison_json
from lapse.replay.compare import REPEATS, Compare, Comparison, across_agents
from lapse.replay.comparison_text import patch_columns, rate_table
from lapse.replay.histories import ExtraHistories
from lapse.replay.without import removal_at

_COUNT = click.IntRange(min=1)


@click.command("replay", short_help="Run the task under several histories, and compare.")
@transcript_options
@agent_options
@click.option(
    "--without",
    "lines",
    type=_COUNT,
    multiple=True,
    metavar="LINE",
    help="Compare with and without this line; if it is a lead, only the lead's sentence. May repeat.",
)
@click.option("--sentence", default="", metavar="TEXT", help="Leave out only these words of that line.")
@click.option("--whole", is_flag=True, help="Leave out all of that line, even if it is a lead.")
@click.option("--guard", "guarded", is_flag=True, help="Compare with and without the guard.")
@click.option("--last-turns", type=_COUNT, multiple=True, metavar="N", help="Also try only the last N turns.")
@click.option("--last-tokens", type=TOKENS, multiple=True, help="Also try only the last so many tokens.")
@click.option("--history", "files", type=PATH, multiple=True, metavar="FILE", help="A history of your own.")
@click.option("--repaired", is_flag=True, help="Also try the history with its damage repaired.")
@click.option("--repeats", type=_COUNT, metavar="N", help=f"Runs of each history.  [default: {REPEATS}]")
@caps_options
@redact_option
@json_option
def command(
    open_options: OpenOptions,
    options: AgentOptions,
    lines: tuple[int, ...],
    sentence: str,
    whole: bool,
    guarded: bool,
    last_turns: tuple[int, ...],
    last_tokens: tuple[int, ...],
    files: tuple[Path, ...],
    repaired: bool,
    repeats: int | None,
    cap_tests: int,
    cap_reads: int,
    redact: bool,
    as_json: bool,
) -> None:
    """Run the task as recorded, with every compaction undone, and with the rule supplied again.

    --without tests a lead that `lapse why` gave, and --guard the fix that `lapse guard install` makes.
    One --history is compared with the recorded one, and two with each other.

    \b
    Examples:
      lapse replay SESSION.jsonl --agent simulated
      lapse replay SESSION.jsonl --line 212 --without 3 --repo .
      lapse replay SESSION.jsonl --guard --repo .
      lapse replay SESSION.jsonl --agent claude:opus --agent claude:haiku --repo . --last-tokens 20k

    Exit status: 0 not reproduced, 1 reproduced, 2 bad usage or input, 3 inconclusive or the agent failed.
    """
    if (sentence and whole) or ((sentence or whole) and not lines):
        raise click.UsageError("--without takes one of --sentence and --whole, and they need it")
    is_usual = not (lines or files or guarded)
    runners = options.runners(open_options.diagnose(), open_options.thread, with_earlier_model=is_usual)
    without = tuple(removal_at(runners[0].incident, line, sentence, whole=whole) for line in lines)
    caps = Caps(cap_tests, cap_reads)
    compare = Compare(
        ExtraHistories(last_turns, last_tokens, files, caps, repaired, without, guarded), repeats
    )
    for removal in without:
        note(removal.description)
    with agreed(runners, compare.expected_runs, options.yes):
        results = [compare.run(runner) for runner in runners]
    across = across_agents(runners)
    if as_json:
        each = [comparison_json(result) | {"across_agents": across or None} for result in results]
        print_searches(runners, each, redact)
    else:
        for runner, result in zip(runners, results, strict=True):
            print_comparison(agent_label(runner, runners), result)
        if across:
            say(across, bold=True)
    finish(status_of([result.outcome for result in results]))


def print_comparison(heading: str, result: Comparison) -> None:
    say(heading + result.sentence, bold=True)
    say("\n" + "\n".join(rate_table(result)))
    for row in patch_columns(result, shutil.get_terminal_size().columns):
        say_parts([(cell, DIFF_COLOURS.get(cell[:1])) for cell in row])
    say()
