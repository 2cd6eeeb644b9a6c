"""`lapse replay`: the task under several histories."""

import shutil
from pathlib import Path

import click

from lapse.cli.agent_options import AgentOptions, agent_options
from lapse.cli.options import PATH, TOKENS, caps_options, json_option, transcript_options
from lapse.cli.output import DIFF_COLOURS, finish, say, say_parts
from lapse.cli.searching import agreed, print_searches, status_of
from lapse.diagnosis.caps import Caps
from lapse.diagnosis.opening import Opening
from lapse.export.searches import comparison_json
from lapse.replay.compare import REPEATS, Compare, Comparison
from lapse.replay.histories import Wanted
from lapse.replay.layout import patch_columns, rate_table

_COUNT = click.IntRange(min=1)


@click.command("replay", short_help="Run the task under several histories, and compare.")
@transcript_options
@agent_options
@click.option("--last-turns", type=_COUNT, multiple=True, metavar="N", help="Also try only the last N turns.")
@click.option("--last-tokens", type=TOKENS, multiple=True, help="Also try only the last so many tokens.")
@click.option("--history", "files", type=PATH, multiple=True, metavar="FILE", help="A history of your own.")
@click.option("--repaired", is_flag=True, help="Also try the history with its damage repaired.")
@click.option("--repeats", type=_COUNT, metavar="N", help=f"Runs of each history.  [default: {REPEATS}]")
@caps_options
@json_option
def command(
    opening: Opening,
    options: AgentOptions,
    last_turns: tuple[int, ...],
    last_tokens: tuple[int, ...],
    files: tuple[Path, ...],
    repaired: bool,
    repeats: int | None,
    cap_tests: int,
    cap_reads: int,
    as_json: bool,
) -> None:
    """Run the task as recorded, with every compaction undone, and with the rule supplied again.

    One --history is compared with the recorded one, and two with each other.

    \b
    Examples:
      lapse replay SESSION.jsonl --agent simulated
      lapse replay SESSION.jsonl --agent claude:opus --agent claude:haiku --repo . --last-tokens 20k

    Exit status: 0 not reproduced, 1 reproduced, 2 bad usage or input, 3 inconclusive or the agent failed.
    """
    runners = options.runners(opening.diagnose(), opening.thread)
    compare = Compare(Wanted(last_turns, last_tokens, files, Caps(cap_tests, cap_reads), repaired), repeats)
    with agreed(runners, compare.expected_runs, options.yes):
        results = [compare.run(runner) for runner in runners]
    if as_json:
        print_searches(runners, [comparison_json(result) for result in results])
    else:
        for runner, result in zip(runners, results, strict=True):
            print_comparison(f"{runner.agent.name}: " * (len(runners) > 1), result)
    finish(status_of([result.outcome for result in results]))


def print_comparison(heading: str, result: Comparison) -> None:
    say(heading + result.sentence, bold=True)
    say("\n" + "\n".join(rate_table(result)))
    for row in patch_columns(result, shutil.get_terminal_size().columns):
        say_parts([(cell, DIFF_COLOURS.get(cell[:1])) for cell in row])
    say()
