"""The options that commands which run an agent share, and the runners that they describe."""

import shlex
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from lapse.cli.agent_runs import agrees, show_progress
from lapse.cli.options import PATH, TOKENS, Decorator, decorated
from lapse.cli.output import note
from lapse.diagnosis.result import Diagnosis
from lapse.registry import built_in_agents
from lapse.replay.adapters import AgentChoice, and_earlier_model, choices_in, choose_agent, replay_names
from lapse.replay.incident import Incident
from lapse.replay.runner import Limits, Runner
from lapse.replay.stand_in import choose_incident
from lapse.replay.workspace import Blueprint
from lapse.settings import settings

_POSITIVE = click.IntRange(min=1)
_USUAL = Limits()
_AGENT_NAMES = ", ".join(replay_names(built_in_agents()))


def _limit(flag: str, metavar: str, meaning: str) -> Decorator:
    default = getattr(_USUAL, flag.removeprefix("--").replace("-", "_"))
    sort = click.FloatRange(min=0, min_open=True) if metavar == "S" else _POSITIVE
    return click.option(flag, type=sort, default=default, show_default=True, metavar=metavar, help=meaning)


_INCIDENT: list[Decorator] = [
    click.option("--rule", metavar="ID", help="The rule to test. By default, the first that is broken."),
    click.option("--turn", type=_POSITIVE, metavar="N", help="The turn to replay, if not the violating one."),
    click.option(
        "--line",
        type=_POSITIVE,
        metavar="N",
        help="The line of a complaint, call or reply. It needs no rule.",
    ),
    click.option("--task", metavar="TEXT", help="What to ask the agent, in place of the recorded task."),
]
_RUNNING: list[Decorator] = [
    click.option(
        "--agent",
        "agents",
        multiple=True,
        metavar="NAME[:MODEL]",
        help=f"One of {_AGENT_NAMES}. By default, the one that wrote the transcript. May repeat.",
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
    line: int | None = None
    task: str | None = None

    def runners(
        self, diagnosis: Diagnosis, thread: str | None = None, *, with_earlier_model: bool = False
    ) -> list[Runner]:
        """Returns a runner for each agent."""
        if self.turn and self.line:
            raise click.UsageError("choose the incident by one of --line and --turn")
        incident = choose_incident(
            diagnosis,
            rule_id=self.rule,
            turn=self.turn,
            line=self.line,
            thread=thread,
            task=self.task,
            has_check=self.limits.check is not None,
        )
        choices = self.choices()
        if with_earlier_model:
            choices = and_earlier_model(incident, choices)
        agents = [choose_agent(incident, choice) for choice in choices]
        blueprint, limits = Blueprint(incident, self.repo), self._with_offered_check(incident)
        return [Runner(incident, agent, limits, show_progress(), blueprint) for agent in agents]

    def choices(self) -> list[AgentChoice]:
        shared = AgentChoice(None, None, self.model, self.arguments, self.program, self.attention_span)
        named = [shared.named(name) for name in self.agents]
        if self.agents or self.commands:
            return [*named, *(replace(shared, command=command) for command in self.commands)]
        from_settings = choices_in(settings().agent) if settings().agent else [AgentChoice()]
        return [
            replace(
                shared,
                name=usual.name,
                command=usual.command,
                model=self.model or usual.model,
                arguments=usual.arguments + self.arguments,
            )
            for usual in from_settings
        ]

    def _with_offered_check(self, incident: Incident) -> Limits:
        """Offers the ledger's test. A ledger can come from anyone, so only a yes typed for it will do."""
        offered = incident.offered_check
        if not offered or self.limits.check is not None:
            return self.limits
        if not self.yes and agrees(f"The ledger names a test. Run `{offered}` after each run?"):
            return replace(self.limits, check=offered)
        note(f"The ledger's test is not run. To use it, pass --check {shlex.quote(offered)}.")
        return self.limits


def agent_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared options, and passes them as one argument: `options: AgentOptions`."""
    return _as_agent_options(command, _INCIDENT + _RUNNING)


def running_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds them for a command whose incident is already fixed."""
    return _as_agent_options(command, _RUNNING)


def _as_agent_options(command: Callable[..., None], decorators: list[Decorator]) -> Callable[..., None]:
    @wraps(command)
    def with_options(**given: Any) -> None:
        limits = Limits(**{name: given.pop(name) for name in Limits.__struct_fields__})
        shared = {name: given.pop(name) for name in AgentOptions.__struct_fields__ if name in given}
        command(options=AgentOptions(limits, **shared), **given)

    return decorated(with_options, decorators)
