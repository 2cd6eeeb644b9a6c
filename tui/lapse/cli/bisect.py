"""`lapse bisect`: the turn at which the agent starts to break the rule."""

from math import isnan
from pathlib import Path

import click

from lapse.cli.agent_options import AgentOptions, agent_options
from lapse.cli.agent_runs import agent_label, agreed, print_searches, status_of
from lapse.cli.options import json_option, redact_option, transcript_options
from lapse.cli.output import finish, say
from lapse.diagnosis.open_options import OpenOptions
from lapse.export.searches import bisection_json
from lapse.export.transcript import check_destination, draft_slice
from lapse.replay.bisect import bisect, expected_bisect_runs
from lapse.replay.onset import DEFAULT_CONFIDENCE


@click.command("bisect", short_help="Find the turn at which the agent starts to break the rule.")
@transcript_options
@agent_options
@click.option(
    "--confidence",
    type=click.FloatRange(0.5, 1, min_open=True, max_open=True),
    default=DEFAULT_CONFIDENCE,
    show_default=True,
    metavar="P",
    help="Stop once one turn is the cause with this probability.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Write the slice that is found, with the task and the violating turn, as a transcript.",
)
@click.option("--force", is_flag=True, help="Let --out replace a file.")
@redact_option
@json_option
def command(
    open_options: OpenOptions,
    options: AgentOptions,
    confidence: float,
    out: Path | None,
    force: bool,
    redact: bool,
    as_json: bool,
) -> None:
    """Find the first turn whose context makes the agent break the rule.

    Runs the agent on slices of the history, from where the rule was last stated up to the incident.
    Unless you pass --deterministic, no single run is trusted: each only shifts a belief about the turn.

    \b
    Examples:
      lapse bisect SESSION.jsonl --agent simulated
      lapse bisect SESSION.jsonl --cmd 'my-agent --history {history}' --repo . --out small.jsonl

    Exit status: 0 not reproduced, 1 found, 2 bad usage or input, 3 inconclusive or the agent failed.
    """
    if isnan(confidence):  # It passes any test of a range.
        raise click.BadParameter("nan is not a probability.", param_hint="'--confidence'")
    runners = options.runners(open_options.diagnose(), open_options.thread)
    incident = runners[0].incident
    if out:
        check_destination(incident.diagnosis, out, force)
    with agreed(runners, expected_bisect_runs, options.yes):
        results = [bisect(runner, confidence) for runner in runners]
    if not as_json:  # Before the export, so that a failure to write does not hide what was paid for.
        for runner, result in zip(runners, results, strict=True):
            say(agent_label(runner, runners) + result.sentence, bold=True)
            say(f"It took {runner.spend.phrase}.")
    found = next((result.slice for result in results if result.slice), None)
    export = draft_slice(incident, found, redact).save(out, force) if out and found else None
    if as_json:
        written = {"out": str(export.path) if export else None}
        print_searches(runners, [bisection_json(result) | written for result in results], redact)
    elif export:
        say(export.sentence)
    elif out:
        say(f"No slice was found, so {out} was not written.")
    finish(status_of([result.outcome for result in results]))
