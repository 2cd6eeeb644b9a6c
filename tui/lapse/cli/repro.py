"""`lapse repro`: a repro as a regression test."""

from pathlib import Path

import click
from msgspec.structs import replace

from lapse.cleanup import scratch_folder
from lapse.cli.agent_options import AgentOptions, running_options
from lapse.cli.agent_runs import agent_label, agreed, print_searches, show_progress, status_of
from lapse.cli.options import PATH, json_option, judging_options, redact_option
from lapse.cli.output import finish, note
from lapse.cli.replay import print_comparison
from lapse.diagnosis.open_options import OpenOptions
from lapse.errors import LapseError
from lapse.export.repro import open_repro
from lapse.export.searches import comparison_json
from lapse.replay.adapters import choose_agent
from lapse.replay.compare import REPEATS
from lapse.replay.runner import Runner
from lapse.replay.runs import Conclusion


@click.command("repro", short_help="Run a repro as a regression test.")
@click.argument("folder", metavar="DIR", type=PATH)
@judging_options
@running_options
@click.option(
    "--repeats", type=click.IntRange(min=1), metavar="N", help=f"Runs of each history.  [default: {REPEATS}]"
)
@redact_option
@json_option
def command(
    folder: Path,
    open_options: OpenOptions,
    options: AgentOptions,
    repeats: int | None,
    redact: bool,
    as_json: bool,
) -> None:
    """Run the history and the control of a repro that `lapse minimize` wrote.

    Every run is fresh. There is no default agent: only what you name with --agent, --cmd or --check runs.

    \b
    Examples:
      lapse repro DIR --agent simulated
      lapse repro DIR --agent claude --repeats 10 --yes

    Exit status: 0 not reproduced, 1 reproduced, 2 bad usage or input, 3 inconclusive or the agent failed.
    """
    repro = open_repro(folder, open_options, has_check=options.limits.check is not None)
    if not (options.agents or options.commands):
        raise LapseError("a repro never chooses what to run; name the agent with --agent or --cmd")
    if not repro.manifest.confirmed:
        note("Warning: This repro was not confirmed when it was written.")
    incident, limits, compare = repro.incident, replace(options.limits, fresh=True), repro.compare(repeats)
    agents = [choose_agent(incident, choice) for choice in options.choices()]
    with scratch_folder("lapse-empty-") as empty:
        blueprint = repro.blueprint(options.repo, empty)
        runners = [Runner(incident, agent, limits, show_progress(), blueprint) for agent in agents]
        with agreed(runners, compare.expected_runs, options.yes):
            results = [compare.run(runner) for runner in runners]
    pairs = list(zip(runners, results, strict=True))
    outcomes = [repro.conclusion(result, compare.expected_runs(runner).usual) for runner, result in pairs]
    if as_json:
        words = ["reproduced" if outcome is Conclusion.FOUND else outcome for outcome in outcomes]
        each = [comparison_json(r) | {"outcome": word} for r, word in zip(results, words, strict=True)]
        print_searches(runners, each, redact)
    else:
        for runner, result in pairs:
            print_comparison(agent_label(runner, runners), result)
    finish(status_of(outcomes))
