"""What the commands that run an agent share: their options, the question before they start, and progress."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from lapse.cli.options import Callback
from lapse.cli.output import note
from lapse.diagnosis.opening import Opening
from lapse.errors import LapseError
from lapse.replay.agents import AGENT_NAMES, choose_agent
from lapse.replay.incident import find_incident
from lapse.replay.runner import Limits, Runner
from lapse.replay.runs import Event, Narrowed, Run, RunFinished

_POSITIVE = click.IntRange(min=1)
_USUAL = Limits()
_OPTIONS = (
    click.option("--rule", metavar="ID", help="The rule to test. By default, the first that is broken."),
    click.option("--turn", type=_POSITIVE, metavar="N", help="The turn to replay, if not the violating one."),
    click.option("--task", metavar="TEXT", help="What to ask the agent, in place of the recorded task."),
    click.option("--agent", metavar="NAME", help=f"A built-in agent: {', '.join(AGENT_NAMES)}."),
    click.option(
        "--cmd",
        metavar="COMMAND",
        help="Any agent CLI. {history}, {task}, {prompt} and {workspace} stand for paths. No shell is used.",
    ),
    click.option(
        "--attention-span", type=_POSITIVE, metavar="TOKENS", help="How far back the simulated agent looks."
    ),
    click.option(
        "--repo",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="The project, which is copied for each run. By default the workspace is empty.",
    ),
    click.option(
        "--jobs", type=_POSITIVE, default=_USUAL.jobs, show_default=True, metavar="N", help="Runs at once."
    ),
    click.option(
        "--max-runs",
        type=_POSITIVE,
        default=_USUAL.max_runs,
        show_default=True,
        metavar="N",
        help="The most runs to make.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=_USUAL.timeout,
        show_default=True,
        metavar="S",
        help="Seconds for each run.",
    ),
    click.option("--deterministic", is_flag=True, help="One run of each slice is enough."),
    click.option("--yes", "-y", is_flag=True, help="Do not ask before the first run."),
)


class AgentOptions(Struct, frozen=True):
    rule: str | None
    turn: int | None
    task: str | None
    agent: str | None
    cmd: str | None
    attention_span: int | None
    repo: Path | None
    jobs: int
    max_runs: int
    timeout: float
    deterministic: bool
    yes: bool

    def runner(self, opening: Opening) -> Runner:
        incident = find_incident(opening.diagnose(), self.rule, self.turn, opening.thread, self.task)
        agent = choose_agent(incident, self.agent, self.cmd, self.attention_span)
        limits = Limits(self.jobs, self.max_runs, self.timeout, self.deterministic)
        return Runner(incident, agent, limits, _show_progress, self.repo)

    @contextmanager
    def agreed(self, runner: Runner, expected_runs: int) -> Iterator[None]:
        """Says what will run and asks. Within it, being told to quit ends the agent as Ctrl-C does."""
        for warning in runner.incident.warnings:
            note(f"Warning: {warning}")
        note(runner.announcement(expected_runs))
        if not self.yes:
            _ask()
        # Each run has a session of its own, so neither signal would reach it. `nohup` is respected.
        fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
        for number in fatal:
            signal.signal(number, signal.default_int_handler)
        try:
            yield
        finally:
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)


def agent_options(command: Callback) -> Callback:
    """Adds the shared options, and passes them as one argument: `options: AgentOptions`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        shared = {name: arguments.pop(name) for name in AgentOptions.__struct_fields__}
        command(options=AgentOptions(**shared), **arguments)

    decorated: Callback = with_options
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def search_json(runner: Runner) -> dict[str, object]:
    incident = runner.incident
    return {
        "rule": incident.rule.id,
        "thread": incident.thread.id,
        "incident_turn": incident.turn,
        "task": incident.task,
        "agent": runner.agent.name,
        "simulated": runner.agent.simulated,
        "warnings": incident.warnings,
        "runs": len(runner.runs),
        "run_log": [_run_json(run) for run in runner.runs],
    }


def _run_json(run: Run) -> dict[str, object]:
    return {
        "run": run.number,
        "history": run.label,
        "turn": run.slice.turn,
        "outcome": run.outcome,
        "reason": run.reason,
        "patch": run.patch,
        "seconds": round(run.seconds, 3),
    }


def _ask() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise LapseError("there is no terminal to ask on; pass --yes to run the agent")
    if not click.confirm("Go ahead?", err=True):
        raise LapseError("nothing was run")


def _show_progress(event: Event) -> None:
    match event:
        case RunFinished(run):
            note(run.sentence)
        case Narrowed(first, last) if first < last:
            note(f"  turns {first} to {last} are left")
