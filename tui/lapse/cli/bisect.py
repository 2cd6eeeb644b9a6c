"""`lapse bisect`: the turn at which the agent starts to break the rule."""

from pathlib import Path

import click

from lapse.cli.agent_options import AgentOptions, agent_options, search_json
from lapse.cli.options import json_option, transcript_options
from lapse.cli.output import Exit, finish, print_json, say
from lapse.diagnosis.opening import Opening
from lapse.export.transcript import check_destination, export_slice
from lapse.replay.bisect import Conclusion, bisect, expected_bisect_runs
from lapse.units import counted

_STATUS = {
    Conclusion.FOUND: Exit.FOUND,
    Conclusion.NOT_REPRODUCED: Exit.NOTHING_FOUND,
    Conclusion.INCONCLUSIVE: Exit.INCONCLUSIVE,
}


@click.command("bisect", short_help="Find the turn at which the agent starts to break the rule.")
@transcript_options
@agent_options
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Write the slice that is found, with the task and the violating turn, as a transcript.",
)
@click.option("--force", is_flag=True, help="Let --out replace a file.")
@json_option
def command(opening: Opening, options: AgentOptions, out: Path | None, force: bool, as_json: bool) -> None:
    """Find the first turn whose context makes the agent break the rule.

    Runs the agent on slices of the history, from where the rule was last stated up to the incident.

    \b
    Examples:
      lapse bisect SESSION.jsonl --agent simulated
      lapse bisect SESSION.jsonl --cmd 'my-agent --history {history}' --repo . --out small.jsonl

    Exit status: 0 not reproduced, 1 found, 2 bad usage or input, 3 inconclusive or the agent failed.
    """
    runner = options.runner(opening)
    if out:
        check_destination(runner.incident.diagnosis, out, force)
    with options.agreed(runner, expected_bisect_runs(runner)):
        result = bisect(runner)
    if not as_json:
        say(result.sentence, bold=True)
        say(f"It took {counted(len(result.runs), 'run')}.")
    export = export_slice(runner.incident, result.slice, out, force) if out and result.slice else None
    if as_json:
        cause = result.compaction
        print_json(
            {
                "outcome": result.outcome,
                "turn": result.turn,
                "horizon_tokens": result.horizon_tokens,
                "confidence": result.confidence,
                "interval": result.interval,
                "compaction": {"turn": cause.turn, "line": cause.line, "kind": cause.kind} if cause else None,
                "message": result.sentence,
                "out": str(export.path) if export else None,
                **search_json(runner),
            }
        )
    elif out:
        say(export.sentence if export else f"No slice was found, so {out} was not written.")
    finish(_STATUS[result.outcome])
