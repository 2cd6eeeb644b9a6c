"""The arguments and options that commands share."""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec import Struct
from msgspec.structs import replace

from lapse.cli.output import note
from lapse.diagnosis.open_options import OpenOptions
from lapse.registry import Agent, Format, built_in_agents, find_agent
from lapse.rules.judges import AGENT, JUDGES
from lapse.transcript.formats import COMMON_FORMATS
from lapse.units import parse_count

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]
Options = TypeVar("Options", bound=Struct)

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)


class _Tokens(click.ParamType[int]):
    name = "tokens"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        return parse_count(str(value)) or self.fail(f"{value!r} is not a count such as 200000, 200k or 1M")


TOKENS = _Tokens()


class _JudgeName(click.Choice[str]):
    """A choice in which `agent` may be followed by an agent's name."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value.startswith(f"{AGENT}:") and AGENT in self.choices:
            return str(value)
        return super().convert(value, param, ctx)


class AgentName(click.Choice[str]):
    """A choice among agents or formats that takes any alias, and passes on the name itself."""

    def __init__(self, suits: Callable[[Agent], object], also: Iterable[Format] = ()) -> None:
        super().__init__([each.name for each in (*filter(suits, built_in_agents()), *also)])
        self._suits = suits

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        # Help lists only the built-in names, as looking for other packages' would slow it.
        if value not in self.choices:
            agent = find_agent(value)
            if agent and self._suits(agent):
                return agent.name
        return super().convert(value, param, ctx)


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
redact_option = click.option(
    "--no-redact",
    "redact",
    flag_value=False,
    default=True,
    help="Keep keys, passwords, email addresses and account names in files and JSON.",
)

_FILE: Decorator = click.argument("path", metavar="FILE", type=PATH)
_OPTIONAL_PATH: Decorator = click.argument("path", required=False, type=PATH)
_READING: list[Decorator] = [
    click.option("--thread", metavar="ID", help="A subagent's thread, in place of the main one."),
    click.option(
        "--format",
        type=AgentName(lambda agent: agent.reader, also=COMMON_FORMATS),
        help="Read FILE as this, whatever it looks like.",
    ),
    click.option("--window", type=TOKENS, help="The model's context limit, such as 200k."),
]
_LEDGER: Decorator = click.option(
    "--ledger", type=PATH, help="The rules. By default, found beside the transcript or in its project."
)
_JUDGE_COMMAND: Decorator = click.option(
    "--judge-cmd", metavar="COMMAND", help="Any CLI as the model, which answers a prompt on its input."
)
_YES: Decorator = click.option("--yes", "-y", is_flag=True, help="Do not ask before sending to a model.")
_AGENT_HELP = "`agent` or `agent:NAME` asks your agent's CLI, as a model with no tools."
_ASKING: list[Decorator] = [
    click.option("--judge", type=_JudgeName([AGENT]), help=_AGENT_HELP),
    _JUDGE_COMMAND,
]
# These have no defaults of their own: those are the settings.
_BESIDE_THE_JUDGE: list[Decorator] = [
    _JUDGE_COMMAND,
    click.option(
        "--models", type=PATH, metavar="DIR", help="Read the semantic judge's models from this folder."
    ),
    click.option("--buried", type=TOKENS, help="How many tokens bury a kept rule. By default, 20k."),
]
_JUDGING: list[Decorator] = [
    click.option(
        "--judge",
        type=_JudgeName([*JUDGES, AGENT]),
        help=f"What decides whether a rule survived. {_AGENT_HELP}",
    ),
    *_BESIDE_THE_JUDGE,
]
_SUGGESTING: list[Decorator] = [
    click.option("--suggest", is_flag=True, help="Also follow the likeliest rules of `lapse rules suggest`."),
    click.option("--suggest-all", is_flag=True, help="Follow all of them, a steering file's included."),
]
_DIAGNOSING = [_LEDGER, *_JUDGING, *_SUGGESTING]


def caps_options(callback: Callback) -> Callback:
    cap = partial(click.option, type=click.IntRange(min=0), default=0, metavar="LINES")
    tests = cap("--cap-tests", help="Keep only the last lines of test output.")
    reads = cap("--cap-reads", help="Keep only the first lines of a read.")
    return decorated(callback, [tests, reads])


def reading_options(callback: Callback) -> Callback:
    """Adds FILE and how to read it. Like those below, it passes them on as `open_options`."""
    return _as_open_options(callback, [_FILE, *_READING])


def asking_options(callback: Callback) -> Callback:
    """Adds FILE, how to read it, and a model to ask about it."""
    return _as_open_options(callback, [_FILE, *_READING, *_ASKING], asks=True)


def optional_asking_options(callback: Callback) -> Callback:
    """Adds what `asking_options` does, but the path may be left out, and is then `NO_PATH`."""
    return _as_open_options(callback, [_OPTIONAL_PATH, *_READING, *_ASKING], asks=True)


def judging_options(callback: Callback) -> Callback:
    """Adds the judge and its limits, for a command whose transcript and rules are fixed."""
    return _as_open_options(callback, _JUDGING, asks=True)


def diagnosing_options(callback: Callback) -> Callback:
    """Adds the rules and the judge, for a command that finds its own transcripts."""
    judge: Decorator = click.option(
        "--judge", type=click.Choice(JUDGES), help="What decides whether a rule survived."
    )
    return _as_open_options(callback, [_LEDGER, judge, *_BESIDE_THE_JUDGE, *_SUGGESTING])


def transcript_options(callback: Callback) -> Callback:
    """Adds FILE, how to read it, the rules and the judge."""
    return _as_open_options(callback, [_FILE, *_READING, *_DIAGNOSING], asks=True)


def optional_transcript_options(callback: Callback) -> Callback:
    """Adds what `transcript_options` does, but the path may be left out, and is then `NO_PATH`."""
    return _as_open_options(callback, [_OPTIONAL_PATH, *_READING, *_DIAGNOSING], asks=True)


def _as_open_options(callback: Callback, decorators: list[Decorator], *, asks: bool = False) -> Callback:
    # A command that runs an agent has its own --yes, which then answers both questions.
    has_yes = any(option.name == "yes" for option in getattr(callback, "__click_params__", ()))
    if asks and not has_yes:
        decorators = [*decorators, _YES]

    @wraps(callback)
    def gather(**given: Any) -> None:
        options = OpenOptions()
        yes = given["yes"] if has_yes else given.pop("yes", False)
        if "judge" in given:
            options = _with_judge(given, yes=yes)
        if given.get("suggest") or given.get("suggest_all"):
            given |= {"suggest": True, "answers_suggestions": True}
        flags = {name: given.pop(name) for name in OpenOptions.__struct_fields__ if name in given}
        callback(open_options=_replaced(options, **flags), **given)

    return decorated(gather, decorators)


def _with_judge(given: dict[str, Any], *, yes: bool) -> OpenOptions:
    """Takes the judge's flags out of those given, and returns the options that they and the settings make."""
    name, command = given.pop("judge"), given.pop("judge_cmd")
    judges_rules = "models" in given
    # A command that judges no rule works even with a faulty settings file.
    options = OpenOptions.from_settings(note) if judges_rules else OpenOptions()
    judging = _replaced(options.judging, name=name, command=command, models=given.pop("models", None))
    if judging.names_agent and command is not None:
        raise click.UsageError("choose one of --judge agent and --judge-cmd")

    def confirm(announcement: str) -> bool:
        from lapse.cli.asking import may_send

        return may_send(announcement, yes=yes, is_optional=judges_rules and not judging.names_agent)

    return replace(
        options, judging=replace(judging, confirm=confirm), names_judge_command=command is not None
    )


def _replaced(defaults: Options, **flags: object) -> Options:
    """Returns the defaults with each flag that was given in its place."""
    return replace(defaults, **{name: value for name, value in flags.items() if value is not None})


def decorated(callback: Callback, decorators: list[Decorator]) -> Callback:
    for decorator in reversed(decorators):
        callback = decorator(callback)
    return callback
