"""The options that commands which run an agent share, and the runners that they describe."""

import shlex
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from lapse.cli.options import PATH, TOKENS, Decorator, decorated
from lapse.cli.output import note
from lapse.cli.searching import agrees, show_progress
from lapse.diagnosis.result import Diagnosis
from lapse.replay.agents import AGENT_NAMES, AgentChoice, choices_in, choose_agent
from lapse.replay.incident import Incident, find_incident
from lapse.replay.runner import Limits, Runner
from lapse.replay.workspace import Blueprint
from lapse.settings import settings

_POSITIVE = click.IntRange(min=1)
_USUAL = Limits()


def _limit(flag: str, metavar: str, meaning: str) -> Decorator:
    default = getattr(_USUAL, flag.removeprefix("--").replace("-", "_"))
    sort = click.FloatRange(min=0, min_open=True) if metavar == "S" else _POSITIVE
    return click.option(flag, type=sort, default=default, show_default=True, metavar=metavar, help=meaning)


_INCIDENT: list[Decorator] = [
    click.option("--rule", metavar="ID", help="The rule to test. By default, the first that is broken."),
    click.option("--turn", type=_POSITIVE, metavar="N", help="The turn to replay, if not the violating one."),
    click.option("--task", metavar="TEXT", help="What to ask the agent, in place of the recorded task."),
]
_RUNNING: list[Decorator] = [
    click.option(
        "--agent",
        "agents",
        multiple=True,
        metavar="NAME[:MODEL]",
        help=f"One of {', '.join(AGENT_NAMES)}. By default, the one that wrote the transcript. May repeat.",
    ),
    click.option(
        "--cmd",
        "commands",
        multiple=True,
        metavar="COMMAND",
        help="Any agent CLI. {history}, {task}, {prompt} and {workspace} stand for paths. No shell is used.",
    ),
    click.option("--model", metavar="MODEL", help="The model for a named agent."),
    click.option(
        "--agent-arg", "arguments", multiple=True, metavar="WORD", help="Passed on to a named agent."
    ),
    click.option("--agent-path", "program", metavar="FILE", help="A named agent's program, if not on PATH."),
    click.option("--attention-span", type=TOKENS, help="How far back the simulated agent looks."),
    click.option("--repo", type=PATH, metavar="DIR", help="The project. It is copied, and never written to."),
    click.option(
        "--check", metavar="COMMAND", help="Your own test. A run after which it fails broke the rule."
    ),
    click.option("--allow-shell", is_flag=True, help="Let the agent's shell commands really run."),
    _limit("--jobs", "N", "Runs at once."),
    _limit("--max-runs", "N", "The most runs to pay for."),
    _limit("--max-turns", "N", "The most turns in a named agent's run."),
    _limit("--timeout", "S", "Seconds for each run."),
    click.option("--deterministic", is_flag=True, help="One run of each slice is enough."),
    click.option("--fresh", is_flag=True, help="Use no run that an earlier search stored."),
    click.option("--yes", "-y", is_flag=True, help="Do not ask before the first run."),
]


class AgentOptions(Struct, frozen=True):
    limits: Limits
    agents: tuple[str, ...]
    commands: tuple[str, ...]
    model: str | None
    arguments: tuple[str, ...]
    program: str | None
    attention_span: int | None
    repo: Path | None
    yes: bool
    rule: str | None = None
    turn: int | None = None
    task: str | None = None

    def runners(self, diagnosis: Diagnosis, thread: str | None = None) -> list[Runner]:
        """One for each agent."""
        checked = self.limits.check is not None
        incident = find_incident(diagnosis, self.rule, self.turn, thread, self.task, has_check=checked)
        agents = [choose_agent(incident, choice) for choice in self.choices()]
        blueprint, limits = Blueprint(incident, self.repo), self._with_offered_check(incident)
        return [Runner(incident, agent, limits, show_progress(), blueprint) for agent in agents]

    def choices(self) -> list[AgentChoice]:
        shared = AgentChoice(None, None, self.model, self.arguments, self.program, self.attention_span)
        named = [shared.named(name) for name in self.agents]
        if given := [*named, *(replace(shared, command=command) for command in self.commands)]:
            return given
        return [
            replace(
                shared,
                name=usual.name,
                command=usual.command,
                model=self.model or usual.model,
                arguments=usual.arguments + self.arguments,
            )
            for usual in (choices_in(settings().agent) if settings().agent else [AgentChoice()])
        ]

    def _with_offered_check(self, incident: Incident) -> Limits:
        """A ledger can come from anyone, so its test runs only on a yes that is typed for it."""
        offered = incident.offered_check
        if not offered or self.limits.check is not None:
            return self.limits
        if not self.yes and agrees(f"The ledger names a test. Run `{offered}` after each run?"):
            return replace(self.limits, check=offered)
        note(f"The ledger's test is not run. To use it, pass --check {shlex.quote(offered)}.")
        return self.limits


def agent_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared options, and passes them as one argument: `options: AgentOptions`."""
    return _gathering(command, _INCIDENT + _RUNNING)


def running_options(command: Callable[..., None]) -> Callable[..., None]:
    """As `agent_options`, for a command whose incident is already fixed."""
    return _gathering(command, _RUNNING)


def _gathering(command: Callable[..., None], decorators: list[Decorator]) -> Callable[..., None]:
    @wraps(command)
    def with_options(**given: Any) -> None:
        limits = Limits(**{name: given.pop(name) for name in Limits.__struct_fields__})
        shared = {name: given.pop(name) for name in AgentOptions.__struct_fields__ if name in given}
        command(options=AgentOptions(limits, **shared), **given)

    return decorated(with_options, decorators)
