"""How a command runs an agent: the question before the first run, progress, and the shared JSON."""

import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from lapse.cli.output import Exit, can_ask, note, print_json
from lapse.errors import LapseError
from lapse.export.searches import redacted_searches, search_json
from lapse.printable import printable
from lapse.replay.runner import Estimate, Runner
from lapse.replay.runs import Conclusion, Event, Narrowed, Run, RunFinished, Shrunk, Spend
from lapse.units import counted, short_count


@contextmanager
def agreed(
    runners: Sequence[Runner], expected_runs: Callable[[Runner], Estimate], yes: bool
) -> Iterator[None]:
    """Says what will run and asks. Within it, being told to quit ends the agent as Ctrl-C does."""
    for warning in runners[0].incident.warnings:
        note(f"Warning: {warning}")
    for runner in runners:
        note(runner.announcement(expected_runs(runner)))
    if not yes and not can_ask():
        raise LapseError("there is no terminal to ask on; pass --yes to run the agent")
    if not yes and not agrees("Go ahead?"):
        raise LapseError("nothing was run")
    with _one_interrupt():
        yield


@contextmanager
def _one_interrupt() -> Iterator[None]:
    """Heeds only the first signal. A second would end Lapse before its runs, which no signal reaches."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            raise KeyboardInterrupt

    # One that is ignored, as under `nohup`, stays so.
    fatal = (
        n for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is not signal.SIG_IGN
    )
    former = {number: signal.signal(number, interrupt) for number in fatal}
    try:
        yield
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)


def agrees(question: str) -> bool:
    return can_ask() and click.confirm(printable(question), err=True)


def show_progress() -> Callable[[Event], None]:
    """Returns a listener that prints one search's progress, and what it has spent."""
    runs: list[Run] = []
    said: set[str] = set()

    def once(text: str) -> None:
        if text not in said:
            said.add(text)
            note(text)

    def listen(event: Event) -> None:
        match event:
            case RunFinished(run):
                runs.append(run)
                note(f"{run.sentence}  [so far {Spend.of(runs).phrase}]")
                for remark in run.result.notes:
                    once(f"  Note: {remark}")
            case Narrowed(first, last) if first < last:
                once(f"  turns {first} to {last} are left")
            case Shrunk(history, turns):
                once(f"  down to {counted(len(turns), 'turn')}, about {short_count(history.tokens)} tokens")

    return listen


def status_of(conclusions: Sequence[Conclusion]) -> Exit:
    if Conclusion.FOUND in conclusions:
        return Exit.FOUND
    if Conclusion.INCONCLUSIVE in conclusions:
        return Exit.INCONCLUSIVE
    return Exit.NOTHING_FOUND


def agent_label(runner: Runner, runners: Sequence[Runner]) -> str:
    """Returns what opens an agent's result, which is nothing if it is the only agent."""
    return f"{runner.agent.name}: " if len(runners) > 1 else ""


def print_searches(runners: Sequence[Runner], results: Sequence[Mapping[str, object]], redact: bool) -> None:
    """Prints the JSON: the first agent's result at the top, and every agent's under `agents`."""
    each = [search_json(runner, result) for runner, result in zip(runners, results, strict=True)]
    if redact:
        each = redacted_searches(runners[0], each)
    print_json({**each[0], "agents": [{k: v for k, v in one.items() if k != "run_log"} for one in each]})
