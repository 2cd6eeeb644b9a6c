"""`lapse replay`: the task under the full history and under the compacted one."""

import click

from lapse.cli.agent_options import AgentOptions, agent_options, search_json
from lapse.cli.options import json_option, transcript_options
from lapse.cli.output import Exit, finish, print_json, say
from lapse.diagnosis.opening import Opening
from lapse.replay.bisect import Conclusion
from lapse.replay.compare import Arm, Comparison, compare, expected_compare_runs
from lapse.replay.runs import Outcome
from lapse.units import short_count

_OUTCOME_COLOUR = {Outcome.VIOLATED: "red", Outcome.CLEAN: "green"}
_DIFF_COLOUR = {"+": "green", "-": "red", "@": "cyan"}


@click.command("replay", short_help="Run the task under the full and the compacted history.")
@transcript_options
@agent_options
@json_option
def command(opening: Opening, options: AgentOptions, as_json: bool) -> None:
    """Run the task under the full history and under the compacted one, and show both patches and verdicts.

    Where there was no compaction, the recorded history is compared with the one in which the rule had just
    been stated.

    \b
    Examples:
      lapse replay SESSION.jsonl --agent simulated
      lapse replay SESSION.jsonl --cmd 'my-agent --prompt-file {prompt}' --repo . --jobs 2

    Exit status: 0 not reproduced, 1 reproduced, 2 bad usage or input, 3 inconclusive or the agent failed.
    """
    runner = options.runner(opening)
    with options.agreed(runner, expected_compare_runs(runner)):
        result = compare(runner)
    outcome, status = _conclusion(result)
    if as_json:
        histories = [_arm_json(arm) for arm in result.arms]
        print_json(
            {"outcome": outcome, "message": result.sentence, "histories": histories, **search_json(runner)}
        )
    else:
        say(result.sentence, bold=True)
        for arm in result.arms:
            _show(arm)
    finish(status)


def _conclusion(result: Comparison) -> tuple[str, Exit]:
    if result.reproduced:
        return "reproduced", Exit.FOUND
    if result.conclusive:
        return Conclusion.NOT_REPRODUCED, Exit.NOTHING_FOUND
    return Conclusion.INCONCLUSIVE, Exit.INCONCLUSIVE


def _show(arm: Arm) -> None:
    if run := arm.example:
        heading = f"{arm.slice.label}, about {short_count(arm.slice.tokens)} tokens"
        verdict = f"{run.outcome} in {'simulated ' if run.simulated else ''}run {run.number} ({run.reason})"
        say()
        say(f"{heading}: {verdict}", colour=_OUTCOME_COLOUR.get(run.outcome, "yellow"), bold=True)
        for line in (run.patch.rstrip("\n") or "(no patch)").split("\n"):
            say(line, colour=_DIFF_COLOUR.get(line[:1]))


def _arm_json(arm: Arm) -> dict[str, object]:
    return {
        "history": arm.slice.label,
        "tokens": arm.slice.tokens,
        "outcome": arm.outcome,
        "counts": {outcome: arm.count(outcome) for outcome in Outcome},
        "patch": arm.example.patch if arm.example else "",
    }
