"""`lapse minimize`: the least history that still makes the agent break the rule, as a repro."""

from pathlib import Path

import click

from lapse.cli.agent_options import AgentOptions, agent_options
from lapse.cli.agent_runs import agreed, print_searches, status_of
from lapse.cli.options import AgentName, json_option, redact_option, transcript_options
from lapse.cli.output import finish, say
from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.export.repro import Repro, check_repro_destination, minimize_to
from lapse.export.searches import repro_json
from lapse.replay.minimize import expected_minimize_runs


@click.command("minimize", short_help="Shrink the history, and write a repro.")
@transcript_options
@agent_options
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="The repro's folder."
)
@click.option("--force", is_flag=True, help="Let --out replace an earlier repro.")
@click.option(
    "--native",
    type=AgentName(lambda agent: agent.writer),
    help="Also write a session that this agent resumes.",
)
@redact_option
@json_option
def command(
    open_options: OpenOptions,
    options: AgentOptions,
    out: Path,
    force: bool,
    native: str | None,
    redact: bool,
    as_json: bool,
) -> None:
    """Shrink the history to what makes the agent break the rule, and write it as a repro.

    Removes exchanges, then turns, then shortens large tool results. Fresh runs then confirm the redacted
    result against a control. If the search is cut short, the best history so far is written.

    \b
    Examples:
      lapse minimize SESSION.jsonl --agent simulated --out repro
      lapse minimize SESSION.jsonl --agent claude --repo . --out repro --native claude-code

    Exit status: 0 not reproduced, 1 confirmed, 2 bad usage or input, 3 unconfirmed or the agent failed.
    """
    if len(options.choices()) > 1:
        raise LapseError("a repro is made with one agent; `lapse repro` can then run it on several")
    check_repro_destination(out, force)
    (runner,) = options.runners(open_options.diagnose(), open_options.thread)
    with agreed([runner], expected_minimize_runs, options.yes):
        repro = minimize_to(runner, out, overwrite=force, redact=redact, native=native)
    if as_json:
        print_searches([runner], [repro_json(repro)], redact)
    else:
        _print(repro, runner.spend.phrase)
    if repro.result.interrupted:
        raise click.Abort
    finish(status_of([repro.outcome]))


def _print(repro: Repro, spend: str) -> None:
    say(repro.sentence, bold=True)
    say(f"It took {spend}.")
    sections = {
        "Redacted:": repro.replaced,
        "To run it again:": [repro.command],
        f"To resume it without Lapse, in {repro.out}:": [repro.resume],
    }
    for heading, lines in sections.items():
        if any(lines):
            say("\n  ".join([heading, *lines]))
